"""What a profile wants in each task."""

from sealrun.study.manifest.root import Manifest

Criteria = dict[str, str]
# Stands for a setup task where criteria or prompts are kept by task id. Setup meets the profile unchanged.
SETUP = ""


def criteria_by_task(manifest: Manifest, profile: str) -> dict[str, Criteria]:
    standing = dict(manifest.profiles[profile].criteria)
    found = {SETUP: dict(standing)}
    for task in manifest.tasks:
        changes = [change for change in task.changes if not change.profiles or profile in change.profiles]
        once: Criteria = {}
        for change in changes:
            (standing if change.lasting else once).update(change.criteria)
        found[task.id] = standing | once
    return found
