/* The names of verdicts, as statuses have them. */
#include "base/json.h"
#include "base/text.h"
#include "plan/analysis/run.h"

static const struct {
    const char *name, *counter;
} verdicts[] = {
    [ANALYSIS_VERDICT_RUNNING] = {"Running"},
    [ANALYSIS_VERDICT_SUCCESSFUL] = {"Successful", "successful"},
    [ANALYSIS_VERDICT_INCONCLUSIVE] = {"Inconclusive", "inconclusive"},
    [ANALYSIS_VERDICT_ERROR] = {"Error", "error"},
    [ANALYSIS_VERDICT_FAILED] = {"Failed", "failed"},
};

const char *analysis_verdict_name(analysis_verdict verdict)
{
    return verdicts[verdict].name;
}

const char *analysis_verdict_counter(analysis_verdict verdict)
{
    return verdicts[verdict].counter;
}

analysis_verdict analysis_verdict_of(const json_t *holder)
{
    for (size_t i = 0; i < SL_COUNT(verdicts); i++)
        if (sl_equal(sl_json_str(holder, "phase"), verdicts[i].name))
            return (analysis_verdict)i;
    return ANALYSIS_VERDICT_RUNNING;
}
