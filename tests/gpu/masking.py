"""Hide what identifies a GPU or a machine, in the same way in every text of one run."""

import re

_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SERIAL = (
    r"(?i)(?:<(?:\w*serial\w*|pdi|\w*guid)>|(?:serial number|pdi|guid) *: *)"
    r"(?:0x)?((?=\w*[1-9])\w{6,})"
)
_JOURNALS_HOST = r"(?m)^(\d{4}-\S+) \S+ kernel:"


class Mask:
    def __init__(self):
        self._uuids, self._serials = {}, {}

    def learn(self, text):
        """A serial is known by its label, and is then also hidden where it has none."""
        for serial in re.findall(_SERIAL, text):
            self._serials.setdefault(serial, f"{len(self._serials) + 1:0{len(serial)}}")

    def __call__(self, text):
        self.learn(text)
        text = re.sub(_UUID, self._uuid, text)
        text = re.sub(r"\b(0x)?(\w{6,})", self._serial, text)
        return re.sub(_JOURNALS_HOST, r"\1 host kernel:", text)

    def _uuid(self, found):
        if not found[0].strip("0-"):  # The driver's way to say that there is none.
            return found[0]
        number = self._uuids.setdefault(found[0].lower(), len(self._uuids) + 1)
        return f"{number:08}-0000-0000-0000-000000000000"

    def _serial(self, found):
        return (found[1] or "") + self._serials.get(found[2], found[2])
