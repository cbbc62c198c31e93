"""What all output groups do, and the file group."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate.audio import audio_specs
from reelastic.frontends.mediaconvert.translate.containers import (
    FILE_CONTAINERS,
    Chosen,
    choose_container,
)
from reelastic.frontends.mediaconvert.translate.ladders import abr_settings, ladder_spec
from reelastic.frontends.mediaconvert.translate.naming import Naming
from reelastic.frontends.mediaconvert.translate.reader import Job, Node
from reelastic.frontends.mediaconvert.translate.video import capture_spec, is_capture, video_spec
from reelastic.spec.job import ManifestSpec, OutputSpec
from reelastic.spec.names import Names, literal

_WITH_TIMECODE_TRACK = ("mp4", "mov", "mxf")


class Group(ABC):
    containers: ClassVar[Sequence[str]]  # the first is the default

    def __init__(self, node: Node, settings: Node, number: int, job: Job) -> None:
        """`settings` are those of the group's own type."""
        self.settings, self.number, self.job = settings, number, job
        self.abr = abr_settings(node)
        self.naming = Naming(settings, job, ladder=self.abr is not None)
        node.need("outputs")
        self.nodes = node.items("outputs")
        if not self.nodes:
            raise node.error("Should have at least 1 items", "outputs")
        if self.abr is not None:
            if isinstance(self, FileGroup):
                raise self.abr.error("Automated ABR needs a streaming group")
            if sum(bool(each.child("videoDescription")) for each in self.nodes) != 1:
                raise node.error("Automated ABR needs exactly one output with video", "outputs")

    def outputs(self) -> list[OutputSpec]:
        """One for each of its nodes."""
        return [self._output(node) for node in self.nodes]

    def manifests(self, first: int) -> Iterable[ManifestSpec]:
        """`first` is the index of its first output in the job."""
        return ()

    @abstractmethod
    def place(self, node: Node, output: OutputSpec, chosen: Chosen) -> OutputSpec:
        """With its names, and all else that depends on the type of the group."""

    def captures(self, node: Node) -> OutputSpec:
        raise node.error("Frame capture needs a file group", "videoDescription/codecSettings/codec")

    def _output(self, node: Node) -> OutputSpec:
        picture = node.child("videoDescription")
        if is_capture(picture):
            return self.captures(node)
        video = ladder = None
        if picture:
            video = video_spec(picture, self.job, in_ladder=self.abr is not None)
            if video.passthrough and not isinstance(self, FileGroup):
                raise picture.error("PASSTHROUGH needs a file group", "codecSettings/codec")
            ladder = None if self.abr is None else ladder_spec(self.abr, picture, video)
        audio = audio_specs(node.items("audioDescriptions"), self.job)
        if not (video or audio or node.value.get("captionDescriptions")):
            raise node.error("Needs a videoDescription, audioDescriptions or captionDescriptions")
        chosen = choose_container(node, self.containers, video, audio)
        if video and chosen.container not in _WITH_TIMECODE_TRACK:
            video = replace(video, timecode_track=False)  # as MediaConvert passes it over
        node.unused("outputSettings")  # only HLS groups heed them
        output = OutputSpec(
            destination=self.naming.destination,
            names=Names(""),
            container=chosen.container,
            container_options=chosen.options,
            group=self.number,
            video=video,
            ladder=ladder,
            audio=audio,
        )
        return self.place(node, output, chosen)


class FileGroup(Group):
    containers = FILE_CONTAINERS

    def captures(self, node: Node) -> OutputSpec:
        choose_container(node, ("RAW",), None, ())
        node.unused("outputSettings")
        extension = node.get("extension", "").removeprefix(".") or "jpg"
        stem = self.naming.stem(node, extension)
        return OutputSpec(
            destination=self.naming.destination,
            names=Names(f"{stem}.{{number:07}}.{literal(extension)}"),
            container="jpg",
            group=self.number,
            capture=capture_spec(node.child("videoDescription"), self.job),
        )

    def place(self, node: Node, output: OutputSpec, chosen: Chosen) -> OutputSpec:
        extension = node.get("extension", "").removeprefix(".") or chosen.extension
        stem = self.naming.stem(node, extension)
        return replace(output, names=Names(f"{stem}.{literal(extension)}"))
