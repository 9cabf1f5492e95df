"""Which blocks count as one observation."""

from collections.abc import Callable

from sealrun.study.manifest.analysis import ClusterBy
from sealrun.study.manifest.root import Manifest


def objection(manifest: Manifest, choice: ClusterBy) -> str | None:
    """Why the study cannot be clustered in this way."""
    named = [task.cluster for task in manifest.tasks if task.cluster]
    if manifest.chain and choice in ("task", "cluster"):
        return "a chain's tasks form one block, which a cluster cannot split"
    if choice == "cluster" and not named:
        return "no task has a `cluster`"
    if choice == "task" and len(set(named)) < len(named):
        return "tasks that share a `cluster` are not independent"
    if choice == "repetition" and len(manifest.profiles) > 1:
        return "repetitions of the same profiles are not independent"
    if choice == "repetition" and not manifest.chain and len(manifest.tasks) > 1:
        return "repetitions of the same tasks are not independent"
    return None


def default_clustering(manifest: Manifest) -> ClusterBy:
    if not objection(manifest, "cluster"):
        return "cluster"
    return "profile" if len(manifest.profiles) > 1 else "repetition" if manifest.chain else "task"


def clustering(manifest: Manifest) -> ClusterBy:
    # A bundle's manifest may never have met the rules.
    choice = manifest.analysis.cluster
    return choice if choice and not objection(manifest, choice) else default_clustering(manifest)


def cluster_namer(manifest: Manifest) -> Callable[[str, str, int], str]:
    """Gives the cluster of a profile, a task and a repetition."""
    by = clustering(manifest)
    named = {task.id: task.cluster for task in manifest.tasks if task.cluster and by == "cluster"}
    by_profile = by == "profile" or (by == "cluster" and len(manifest.profiles) > 1)

    def name(profile: str, task: str, repetition: int) -> str:
        if by == "repetition":
            return f"repetition {repetition}"
        return named.get(task) or (profile if by_profile else task)

    return name
