#include "domain/forge.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/address.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define MAX_PROJECT_BYTES 1024
#define MAX_TEXT_BYTES 1024

static const sl_forge_type types[] = {
    {
        .name = "github",
        .public_site = "https://github.com",
        .api_path = "/api/v3",
        .projects = "repos",
        .pulls = "pulls",
        .page_size_key = "per_page",
        .page_size = 100,
        .open_query = "state=open",
        .closed_query = "state=closed&sort=updated&direction=desc",
        .listing_query = "state=open",
        .branch_key = "head",
        .branch_has_owner = true,
        .update_method = "PATCH",
        .head_key = "head",
        .base_key = "base",
        .body_key = "body",
        .at = {"number", "html_url", "user.login", "head.sha", "head.ref", "base.ref", "head.ref",
               "head.repo.id", "base.repo.id"},
    },
    {
        .name = "gitlab",
        .public_site = "https://gitlab.com",
        .api_path = "/api/v4",
        .projects = "projects",
        .pulls = "merge_requests",
        .nests = true,
        .page_size_key = "per_page",
        .page_size = 100,
        .open_query = "state=opened",
        .closed_query = "state=closed&order_by=updated_at&sort=desc",
        .listing_query = "state=all", /* as in Argo CD */
        .labels_key = "labels",
        .branch_key = "source_branch",
        .update_method = "PUT",
        .head_key = "source_branch",
        .base_key = "target_branch",
        .body_key = "description",
        .at = {"iid", "web_url", "author.username", "sha", "source_branch", "target_branch",
               "source_branch", "source_project_id", "target_project_id"},
    },
    {
        .name = "gitea",
        .api_path = "/api/v1",
        .projects = "repos",
        .pulls = "pulls",
        .takes_password = true,
        .page_size_key = "limit",
        .page_size = 50,
        .open_query = "state=open",
        .closed_query = "state=closed&sort=recentupdate",
        .listing_query = "state=open",
        .update_method = "PATCH",
        .head_key = "head",
        .base_key = "base",
        .body_key = "body",
        .at = {"number", "html_url", "user.login", "head.sha", "head.ref", "base.ref", "head.label",
               "head.repo_id", "base.repo_id"},
    },
};

const sl_forge_type *sl_forge_type_named(const char *name)
{
    for (size_t i = 0; i < SL_COUNT(types); i++)
        if (sl_equal(name, types[i].name))
            return &types[i];
    return NULL;
}

/* ---- Addresses. */

static const char *without_suffix(sl_arena *arena, const char *text, const char *suffix)
{
    return sl_ends_with(text, suffix) ? sl_arena_strndup(arena, text, strlen(text) - strlen(suffix))
                                      : text;
}

/* The path goes into URLs, where it must not lead to another project. */
static bool is_project(sl_arena *arena, const sl_forge_type *type, const char *project)
{
    sl_strings steps = sl_split(arena, project, '/');
    SL_EACH (step, steps)
        if (!sl_has_only(*step, NAME_CHARACTERS) || sl_one_of(*step, SL_STRINGS(".", "..")))
            return false;
    return (type->nests ? steps.count > 0 : steps.count == 2) &&
           sl_equal(sl_join(arena, steps, "/"), project) && strlen(project) <= MAX_PROJECT_BYTES;
}

/* Sets the API's address, and returns the site's. */
static const char *place(sl_arena *arena, const sl_address *address, sl_forge *forge)
{
    const char *scheme = address->scheme, *api_path = forge->type->api_path;
    const char *path = *address->path ? sl_arena_format(arena, "/%s", address->path) : "";
    const char *site = sl_arena_format(arena, "%s://%s%s", scheme, address->host,
                                       without_suffix(arena, path, api_path));
    forge->api = sl_arena_format(arena, "%s%s", site, api_path);
    if (!sl_equal(forge->type->name, "github") || *address->path)
        return site;

    /* GitHub's own sites have their API on a host of its own. */
    const char *bare = sl_skip_prefix(address->host, "api."), *host = sl_or(bare, address->host);
    if (sl_equal(host, "github.com") || sl_ends_with(host, ".ghe.com")) {
        forge->api = sl_arena_format(arena, "%s://api.%s", scheme, host);
        return sl_arena_format(arena, "%s://%s", scheme, host);
    }
    if (bare)
        forge->api = site;
    return site;
}

int sl_forge_locate(sl_arena *arena, const sl_forge_type *type, const char *api,
                    const char *project, sl_forge *ret, sl_error *err)
{
    sl_address address;
    api = sl_or(api, type->public_site);
    if (sl_address_parse(arena, api, &address, NULL) < 0 || strpbrk(api, "?#@\\") ||
        !sl_one_of(address.scheme, SL_STRINGS("https", "http")))
        return sl_error_set(err, -EINVAL,
                            "the API's address must be an https:// or http:// URL, with no user, "
                            "password or query");
    if (!is_project(arena, type, project))
        return sl_error_set(err, -EINVAL,
                            "\"%.100s\" is not %s, in letters, digits, '.', '_' and '-'", project,
                            type->nests ? "a project's path or number" : "OWNER/REPOSITORY");

    *ret = (sl_forge){type, .project = project};
    const char *site = place(arena, &address, ret);
    ret->url = sl_arena_format(arena, "%s/%s", site, project);
    ret->is_public = sl_equal(site, type->public_site);
    return 0;
}

int sl_forge_of_repository(sl_arena *arena, const sl_forge_type *type,
                           const sl_repository *repository, sl_forge *ret, sl_error *err)
{
    sl_address address;
    int r = sl_address_parse(arena, repository->url, &address, err);
    if (r < 0)
        return r;
    bool ssh = sl_equal(address.scheme, "ssh");
    if (!ssh && !sl_skip_prefix(address.scheme, "http"))
        return sl_error_set(err, -EINVAL, "%s is not on a host that has pull requests",
                            repository->url);

    /* The site may be in a folder of its host. Where projects nest, only the API's address can say
     * where that folder ends. */
    const char *api = repository->credentials.api_url;
    const char *site = ssh ? sl_arena_format(arena, "https://%s", address.hostname)
                           : sl_arena_format(arena, "%s://%s", address.scheme, address.host);
    sl_strings steps = sl_split(arena, without_suffix(arena, address.path, ".git"), '/');
    size_t folders = !type->nests && steps.count > 2 ? steps.count - 2 : 0;
    sl_address named;
    if (type->nests && !ssh && api && sl_address_parse(arena, api, &named, NULL) == 0) {
        const char *path = sl_arena_format(arena, "/%s", named.path);
        path = without_suffix(arena, path, type->api_path);
        if (*path && sl_skip_prefix(address.path, sl_arena_format(arena, "%s/", path + 1)))
            folders = SL_MIN(sl_split(arena, path, '/').count, steps.count);
    }
    for (; folders > 0; folders--, steps.count--)
        site = sl_arena_format(arena, "%s/%s", site, *steps.items++);
    return sl_forge_locate(arena, type, sl_or(api, site), sl_join(arena, steps, "/"), ret, err);
}

const char *sl_forge_pulls_url(sl_arena *arena, const sl_forge *forge)
{
    const sl_forge_type *type = forge->type;
    const char *project =
        type->nests ? sl_arena_own(arena, sl_url_escape(forge->project)) : forge->project;
    return sl_arena_format(arena, "%s/%s/%s/%s", forge->api, type->projects, project, type->pulls);
}

/* ---- Jobs. */

sl_job sl_forge_job(sl_arena *arena, const char *name, const sl_forge *forge,
                    const sl_repository *repository)
{
    sl_job job = sl_repository_job(arena, name, repository);
    /* An API limits the rate for each credential. So a wait for one holds back neither the others
     * nor Git's own traffic. */
    const sl_credentials *given = &repository->credentials;
    json_t *caller = sl_arena_pack(arena, "[s?, s?, s?, s?]", given->password, given->bearer_token,
                                   given->app_id, given->app_installation);
    job.host = sl_arena_format(arena, "%s %.16s", forge->api, sl_json_digest(caller).hex);
    job.topic = sl_repository_topic(arena, forge->project);
    json_object_set_new(job.input, "forge",
                        json_pack("{s:s, s:s, s:s}", "type", forge->type->name, "api", forge->api,
                                  "project", forge->project));
    return job;
}

sl_forge sl_forge_in(const json_t *input)
{
    const json_t *json = sl_json_at(input, "forge");
    return (sl_forge){sl_forge_type_named(sl_json_str(json, "type")), sl_json_str(json, "api"),
                      sl_json_str(json, "project")};
}

/* ---- Answers. */

static const json_t *fact(sl_arena *arena, const json_t *pull, const char *path)
{
    sl_strings keys = sl_split(arena, path, '.');
    *SL_PUSH(arena, keys) = NULL;
    return sl_json_walk(pull, keys.items);
}

/* YAML also ends a line at each of the three characters beyond ASCII. */
static const char *one_line(sl_arena *arena, const json_t *value)
{
    char *text = sl_arena_clip(arena, sl_or(json_string_value(value), ""), MAX_TEXT_BYTES);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = ' ';
    for (const char *const *end = SL_STRINGS("\xc2\x85", "\u2028", "\u2029"); *end; end++)
        text = sl_arena_own(arena, sl_replace_all(text, *end, " "));
    return text;
}

static const char *state_of(const json_t *pull)
{
    const char *state = sl_json_str(pull, "state");
    /* GitLab locks a merge request while it merges it. */
    if (sl_one_of(state, SL_STRINGS("open", "opened", "locked")))
        return "open";
    if (sl_equal(state, "merged") || sl_json_str(pull, "merged_at"))
        return "merged";
    return sl_equal(state, "closed") ? "closed" : NULL;
}

/* GitHub's `mergeable` is null until it knows. Gitea's is false for every draft. */
static bool has_conflicts(const json_t *pull)
{
    return sl_json_bool(pull, "has_conflicts") ||
           (json_is_false(sl_json_at(pull, "mergeable")) && !sl_json_bool(pull, "draft"));
}

int sl_forge_read_pull(sl_arena *arena, const sl_forge_type *type, const json_t *given,
                       json_t **ret, sl_error *err)
{
    int64_t number = sl_json_to_safe_int(fact(arena, given, type->at.number));
    const char *state = state_of(given);
    if (number <= 0 || !state || !json_is_string(fact(arena, given, type->at.branch)))
        return sl_error_set(err, -EBADMSG,
                            "the answer is not a pull request of %s; check the kind of host and "
                            "the API's address",
                            type->name);

    bool own = sl_json_equal(fact(arena, given, type->at.source_id),
                             fact(arena, given, type->at.target_id));
    const char *texts[][2] = {
        {"title", "title"},          {"author", type->at.author},
        {"branch", type->at.branch}, {"targetBranch", type->at.target_branch},
        {"sha", type->at.sha},       {"url", type->at.url},
    };
    json_t *pull = sl_arena_pack(
        arena, "{s:I, s:s, s:o, s:s, s:[]}", "number", (json_int_t)number, "state", state, "body",
        sl_json_text(sl_or(sl_json_str(given, type->body_key), "")), "ownBranch",
        own ? one_line(arena, fact(arena, given, type->at.lasting_branch)) : "", "labels");
    for (size_t i = 0; i < SL_COUNT(texts); i++)
        json_object_set_new(pull, texts[i][0],
                            json_string(one_line(arena, fact(arena, given, texts[i][1]))));
    SL_JSON_EACH (label, sl_json_at(given, "labels")) {
        const json_t *name = json_is_string(label) ? label : sl_json_at(label, "name");
        json_array_append_new(sl_json_at(pull, "labels"), json_string(one_line(arena, name)));
    }
    if (has_conflicts(given))
        sl_json_set_bool(pull, "conflicts", true);
    *ret = pull;
    return 0;
}
