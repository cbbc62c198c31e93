"""Writes the scripts and fonts of a job's burned-in captions. It runs in a media process."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from reelastic.captions.fonts import Font, FontChooser, UnreadableFont, han_region, installed_fonts
from reelastic.captions.write.ass import ass_script, family_name, specimen
from reelastic.media.captions.burn import draws
from reelastic.spec.captions import BurnIn, CaptionTrack
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.facts import Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.locations import Location
from reelastic.spec.plan import Cut
from reelastic.spec.sources import Source
from reelastic.spec.values import dumps

_SPECIMEN = Size(128, 128)


class BurnInMaker:
    def __init__(
        self, folder: Path, font_folders: Sequence[Path], files: Callable[[Location], Source]
    ) -> None:
        self._folder, self._font_folders, self._files = folder, font_folders, files
        # The rungs of a ladder read each font once, and share its copy.
        self._given: dict[Location, Font] = {}
        self._installed: dict[str, list[Font]] = {}
        self._copies: dict[Hashable, str] = {}

    def make(
        self, name: str, track: CaptionTrack, style: BurnIn, video: VideoEncode, cuts: Sequence[Cut]
    ) -> list[str]:
        """Writes the script `name`, and returns warnings."""
        characters = {character for cue in track.cues for character in cue.text}
        region = han_region(style.han_forms or track.language, characters)
        if region not in self._installed:
            self._installed[region] = installed_fonts(self._font_folders, region)
        regular, italic = (
            self._font(file) if file else None for file in (style.font, style.italic_font)
        )
        fonts = FontChooser(regular, italic, self._installed[region], style.family)
        try:
            script, warnings = ass_script(track.cues, style, video, cuts, fonts)
            warnings += fonts.warnings()
            script = replace(script, fonts=self._copy(fonts.used))
        except UnreadableFont as error:
            raise self._unreadable(error.font) from None
        self._folder.mkdir(exist_ok=True)
        (self._folder / name).write_bytes(dumps(script))
        return warnings

    def _font(self, file: Location) -> Font:
        if file not in self._given:
            self._given[file] = Font(self._files(file), file.key)
        with suppress(UnreadableFont):
            if self._given[file].characters:
                return self._given[file]
        raise self._unreadable(self._given[file])

    def _copy(self, used: dict[Font, str]) -> str:
        """The folder that holds these fonts and no others, since libass loads all that it has."""
        if (key := tuple(used)) not in self._copies:
            name = f"fonts-{len(self._copies)}"
            (self._folder / name).mkdir(parents=True, exist_ok=True)
            for number, font in enumerate(used):
                (self._folder / name / str(number)).write_bytes(font.renamed(family_name(number)))
            for number, (font, sample) in enumerate(used.items()):
                script = specimen(number, sample, _SPECIMEN, name)
                if sample and not draws(script, self._folder, _SPECIMEN):
                    raise UnreadableFont(font)
            self._copies[key] = name
        return self._copies[key]

    def _unreadable(self, font: Font) -> JobError:
        for file, given in self._given.items():
            if given is font:
                cause = "Give a whole TrueType or OpenType font that has outlines."
                return JobError(Fault.FONT_UNREADABLE, cause, bucket=file.bucket, key=file.key)
        cause = f"The installed font {font.name!r} is damaged; remove it, or give the job a font."
        return JobError(Fault.INVALID, cause)
