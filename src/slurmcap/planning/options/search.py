"""Finds the least whole number that is enough, in few tries."""


class Search:
    """Strides up from `start` until something is enough, and then bisects."""

    def __init__(self, lowest: int, highest: int, start: int, stride: int = 1) -> None:
        self.lowest = lowest
        self.least: int | None = None  # the answer, once there is no `probe` left
        self.probe: int | None = min(max(start, lowest), highest) if lowest <= highest else None
        self._too_little, self._highest, self._stride = lowest - 1, highest, max(1, stride)

    def learn(self, is_enough: bool) -> None:
        if self.probe is None:
            return
        if is_enough:
            self.least = self.probe
        else:
            self._too_little = self.probe
        if self.least is not None:
            middle = (self._too_little + self.least + 1) // 2
            self.probe = middle if middle < self.least else None
        elif self.probe < self._highest:
            self.probe = min(self.probe + self._stride, self._highest)
            self._stride *= 2
        else:
            self.probe = None
