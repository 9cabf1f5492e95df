"""One service of a call: its container, its run during each job, and its receipt."""

from sealrun.actors.interface import GATEWAY, PROVIDER_VARIABLES, SERVICE_PREFIX
from sealrun.base.records import Digest
from sealrun.evidence.fetches import Fetches
from sealrun.evidence.journals.entries import ServiceReceipt
from sealrun.gateway.routes import Listening
from sealrun.runtime.held import STATE_FOLDER, Ended, HeldContainer, Surroundings
from sealrun.runtime.job import SERVICE_PROXY_PORTS, Job, Proxy
from sealrun.runtime.paths import CallPaths
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.from_folder import TooLargeError
from sealrun.study.frozen.prepared import Prepared, ServiceStart
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.calls.collector import store_capture
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.downloads import open_proxy, store_fetches
from sealrun.supervisor.calls.folders import Folder
from sealrun.supervisor.calls.scratch import service_job

_VARIABLES = {
    name: value.replace(GATEWAY, GATEWAY + SERVICE_PREFIX) for name, value in PROVIDER_VARIABLES.items()
}


class ServiceRunner:
    """`number` is its place among the call's services, and `main` is the container that it runs beside."""

    def __init__(
        self,
        resources: CallResources,
        chain: Chain,
        main: HeldContainer,
        number: int,
        start: ServiceStart,
        prepared: Prepared,
    ) -> None:
        self._resources, self._chain, self._main, self._number = resources, chain, main, number
        (self.name, self.service, self._environment), self._prepared = start, prepared
        root, name = main.root.with_name(f"service-{number}"), f"{main.name}-{number}"
        self.container = HeldContainer(resources.sandbox, name, root, main.signals)
        self._files, self._home, self._state = (
            Folder(root / part, resources.sandbox.owner) for part in ("files", "home", "state")
        )

    def paths(self, job: str) -> CallPaths:
        return self._resources.folder.paths(self._chain.id, service_job(job, self.name))

    def start(self, objects: ObjectReader, call: Job, names: list[str], state: Digest) -> str | None:
        """Start its container. Returns the error message if that fails."""
        self._files.lay(objects, self._prepared.snapshot)
        self._home.lay(objects, self._prepared.home or trees.EMPTY)
        self._state.lay(objects, state)
        job = self._job(call)
        complaint = self.container.start(job, names, beside=self._main.name, state=self._state.path)
        return complaint and f"the service {self.name}: {complaint}"

    def order(self, name: str, call: Job, around: Surroundings, place: Listening, stops: bool) -> None:
        """Have it run during the job with this name. If `stops`, it is ended after that, and else paused."""
        paths, job, service = self.paths(name), self._job(call), self.service
        live = self.container.live(paths)
        paths.create()
        was_ordered = self.container.was_ordered(paths)
        self._resources.gateway.close(paths.fetches)
        self.container.clear(paths)
        if self._environment.network is not None:
            password = self.container.password
            open_proxy(
                self._resources,
                service_job(name, self.name),
                self._environment.network,
                live,
                place,
                password,
            )
            job = job.model_copy(
                update={"proxy": Proxy(port=SERVICE_PROXY_PORTS[self._number], password=password)}
            )
        own = Surroundings(
            name=around.name,
            first=(("ready", service.ready, self._resources.sandbox.user_of(job)),) if service.ready else (),
            ready_seconds=around.ready_seconds,
            awaited=service.after,
            service=self.name,
            port=service.port,
            stop_seconds=service.stop_seconds if stops else None,
        )
        if not was_ordered:
            self.container.order(job, paths, own)

    def wait(self, job: str, name: str) -> Ended:
        ended = self.container.wait(self.paths(job), name, self.service.stop_seconds)
        if ended.status is None:
            self._resources.sandbox.reclaim(self._state.path)
        return ended

    def collect(self, batch: ObjectWriter, job: str, ended: Ended) -> ServiceReceipt:
        paths, state = self.paths(job), None
        try:
            if self._state.path.is_dir():
                state = self._state.take(batch, self._resources.study.manifest.limits)
        except TooLargeError:
            pass
        return ServiceReceipt(
            process=ended.process,
            stdout=store_capture(batch, paths.stdout),
            stderr=store_capture(batch, paths.stderr),
            state=state,
            ended_early=ended.ended_early,
            fetches=self.fetches(batch, job),
        )

    def fetches(self, batch: ObjectWriter, job: str) -> Fetches | None:
        return store_fetches(self._resources, batch, self._environment.network, self.paths(job))

    def _job(self, call: Job) -> Job:
        has_provider = self._resources.study.provider(self._chain.arm) is not None
        job = Job(
            labels=call.labels,
            image=self._prepared.image.id,
            argv=self.service.command or ("",),
            environment=self._environment,
            env=(_VARIABLES if has_provider else {}) | self.service.env | {"SEALRUN_STATE": STATE_FOLDER},
            workspace=self._files.path,
            account=self._prepared.account,
            home=self._home.path,
            seconds=call.seconds,
            # A task's own limits are those of its actor's container.
            limits=self._resources.study.manifest.limits,
        )
        if self.service.has_image and (image := self._resources.sandbox.image_of(job)):
            argv = (*image.entrypoint, *(self.service.command or image.command))
            return job.model_copy(update={"argv": argv or job.argv})
        return job
