#include "handlers.h"

int main(void)
{
    return sluice_serve(&(sluice_plugin){
        .type = "my-plugin",
        .version = "0.1.0",
        .step_validate = validate,
        .step_run = run,
        .step_terminate = withdraw,
        .step_abort = withdraw,
    });
}
