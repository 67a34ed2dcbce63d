"""A step that fails a release unless each of its images begins with the config's `prefix`."""

from sluice_plugin import Call, Plugin, Reply, Step, serve


def run(call: Call, step: Step) -> Reply:
    prefix = step.config.get("prefix")
    if not prefix:
        return Reply.error("config: prefix is required")

    for container in step.resource.object["spec"]["template"]["spec"]["containers"]:
        if not container["image"].startswith(prefix):
            return Reply.failed(f"{container['image']} is not from {prefix}")
    return Reply.successful(f"every image is from {prefix}")


serve(Plugin(type="image-policy", step_run=run))
