"""Text that is edited as if every line ended in LF, and written with the line ends that it came with."""

import re

_LINE_END = re.compile(r"\r\n?|\n")


class Lines:
    def __init__(self, text: str) -> None:
        self._ends = _LINE_END.findall(text)
        self._new_end = self._ends[0] if self._ends else "\n"
        self.text = _LINE_END.sub("\n", text)
        self._lacks_last_end = bool(text) and not self.text.endswith("\n")
        if self._lacks_last_end:
            self.splice(len(self.text), len(self.text), "\n")

    def __str__(self) -> str:
        ends = iter(self._ends)
        text = self.text.removesuffix("\n") if self._lacks_last_end else self.text
        return re.sub("\n", lambda _: next(ends), text)

    def splice(self, start: int, end: int, text: str) -> None:
        first, last = self.text.count("\n", 0, start), self.text.count("\n", 0, end)
        self._ends[first:last] = [self._new_end] * text.count("\n")
        self.text = self.text[:start] + text + self.text[end:]
