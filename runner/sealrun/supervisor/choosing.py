"""Decides which run a study's folder means: its open one, or a new one."""

from sealrun.errors import InputError
from sealrun.evidence.reading import Evidence
from sealrun.study.frozen import FrozenStudy
from sealrun.study.inputs import Inputs, changed_files
from sealrun.study.loading import Study
from sealrun.supervisor.canary import require_working_tools
from sealrun.supervisor.freezing import freeze, matches, store_inputs
from sealrun.supervisor.machine import Machine


def choose_run(machine: Machine, study: Study, new: bool) -> Evidence:
    catalog, name = machine.catalog, study.manifest.name
    runs = [run for run in catalog.runs() if run.study == name]
    continued = runs[-1] if runs and not new and catalog.is_open(runs[-1].id) else None
    inputs = store_inputs(machine, study)
    if continued:
        evidence = catalog.open_run(continued.id)
        if not matches(evidence.study, study, inputs):
            raise _changed(evidence, study, inputs)
    else:
        digest = freeze(machine, study, inputs)
        # Before the claim, so that a crash cannot leave a run that its own machine takes for a stranger's.
        machine.scratch.trust(digest)
        # Also before the claim, so that a study that must be mended has no open run.
        require_working_tools(machine, FrozenStudy(digest, catalog.study_objects(name)))
        same_inputs = catalog.freezes(name, inputs.digest())
        earlier = [run for run in runs if run.freeze in same_inputs]
        evidence = catalog.open_run(catalog.claim_run(name, digest, runs, earlier))
    return evidence


def _changed(evidence: Evidence, study: Study, inputs: Inputs) -> InputError:
    changed = changed_files(evidence.study.inputs, inputs, evidence.objects) or [study.path.name]
    listing = ", ".join(changed[:10]) + (f" and {len(changed) - 10} more" if len(changed) > 10 else "")
    return InputError(
        f"Run {evidence.run.id} of this study is still open, and these changed since its freeze: {listing}.\n"
        f"Continue it from its frozen copy with `sealrun resume {evidence.run.id}`, "
        "or start another with --new."
    )
