"""Who can do what to a pin, in a shared folder and on a service.

The kernel decides in one and the service in the other, so they share no code for it. These calls
go straight to the hub, past the checks that commands make. Alice's package is for Bob, who pins
it, and for Carol. Mallory is outside its audience.
"""

from contextlib import suppress

import pytest

from injectlab import Realm
from injectlab.errors import AccessError

OPEN = """
from unittest import mock
from msgspec.structs import replace
from injectlab.store.log.codec import seal, unseal
from injectlab.store.records.base import new_id, now
from injectlab.store.records.packages import Pin
with mock.patch.dict(os.environ, INJECTLAB_TOKEN=token):
    realm = Realm(folder / place, url)
hub, mine = realm._store.hub, realm.project("work", create=True)
me = mine._open.ref
own_name = f"{me.realm}-{me.id}-{new_id()}"
"""
PUBLISH = """
mine.load_table("pay", pl.DataFrame({"band": ["low"]}))
mine.create_package("pay", share_with=[bob, carol])
"""
STORED = "[[pin, hub.last_use(pin)] for pin in hub.pins('pay', released=True)]"

EVERYONE, ENDS = {"alice", "bob", "carol", "mallory"}, {"alice", "bob"}


@pytest.fixture(params=["folder", "service"])
def kind(request, people, lab_folder):
    """Each person has the `hub`, and knows Bob's `pin`."""
    service = request.getfixturevalue("service") if request.param == "service" else None
    lab_folder.chmod(0o1777)
    if not service:
        Realm.init(lab_folder / "realm", shared=True)
    for person in vars(people).values():
        if service:
            person(OPEN, place=person.name, url=service.url, token=service.token(person.name))
        else:
            person(OPEN, place="realm", url=None, token="")
    people.alice(PUBLISH)
    people.bob("mine.inject('pay')\nmine.derive('pay', size='LENGTH(band)')")
    pin = people.bob("seal(*hub.pins('pay')).hex()")
    for person in vars(people).values():
        person("pin = unseal(bytes.fromhex(pin), Pin, '')", pin=pin)
    return request.param


def test_who_can_do_what(kind, people):
    def who_can(action):
        """Those for whom the action changes what the package's owner finds."""
        found = set()
        for name, person in vars(people).items():
            before = people.alice(STORED)
            with suppress(AccessError):
                person(action)
            if people.alice(STORED) != before:
                found.add(name)
                people.alice("[hub.remove_pin(each) for each in hub.pins('pay', released=True)]")
                people.bob("hub.put_pin(pin)")
        return found

    def who_sees(expression):
        return {name for name, person in vars(people).items() if person(expression)}

    assert who_can("hub.put_pin(replace(pin, released=now()))") == ENDS
    assert who_can("hub.remove_pin(pin)") == ENDS
    assert who_sees("any(pin.uses for pin in hub.pins('pay'))") == ENDS

    # File permissions cannot allow removing a file and forbid replacing it.
    writers = ENDS if kind == "folder" else {"bob"}
    assert who_can("hub.put_pin(replace(pin, follow=True))") == writers
    assert who_can("hub.note_use(pin, now())") == writers

    # A pin's file is its consumer's, so its permissions cannot follow the package's audience.
    audience = EVERYONE if kind == "folder" else EVERYONE - {"mallory"}
    assert who_sees("hub.pins('pay')") == audience
    assert who_can("hub.put_pin(replace(pin, name=own_name, consumer=me))") == audience

    people.alice("realm.share_package('pay', [carol])")
    people.bob("hub.put_pin(replace(pin, released=now()))")  # A former member can still leave.
    assert people.alice("hub.pins('pay')") == []
