/* The program of each bundled router. The build defines ROUTER as one of those in routers.h. */
#include "routers/routers.h"

int main(void)
{
    return sluice_serve(&ROUTER);
}
