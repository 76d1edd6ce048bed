"""What holds on every store. tests/real/channel runs this file again on Redis and on Valkey."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from trivet.channel import Acknowledgement, Receipt
from trivet.channel.messages import MAX_TEXT_BYTES, PAGE_BYTES, encode
from trivet.errors import SetupError


def texts(page):
    return [message.text for message in page.messages]


def unread(channel):
    return {member.name: member.unread for member in channel.status().members}


def test_a_message_comes_again_until_acknowledged(team):
    first = team.send("ann", "one", to="bob").id
    team.send("ann", "twö\r\n二\0")
    assert texts(team.receive("bob")) == texts(team.receive("bob")) == ["one", "twö\r\n二\0"]
    assert team.acknowledge("bob", first) == Acknowledgement(1)
    assert team.acknowledge("bob", first) == Acknowledgement(0)
    assert texts(team.receive("bob")) == ["twö\r\n二\0"]
    assert unread(team) == {"ann": 0, "bob": 1}


def test_a_newcomer_reads_from_the_beginning_what_was_for_everyone(team):
    team.send("ann", "for all")
    team.send("ann", "for bob", to="bob")
    assert texts(team.receive("cy")) == ["for all"]
    assert texts(team.replay()) == ["for all", "for bob"]


def test_a_misspelt_recipient_is_an_error_that_lists_the_members(team):
    with pytest.raises(SetupError, match=r"'bbo'.*ann, bob"):
        team.send("ann", "hello", to="bbo")
    assert texts(team.replay()) == []


@pytest.mark.parametrize("name", ["", "../up", "two words", "a\nb", "\x1b[2J", "x" * 65, "-flag", "caf\udce9"])
def test_a_name_is_one_plain_word(team, name):
    with pytest.raises(SetupError, match="cannot be a member's name"):
        team.join(name)


def test_an_acknowledgement_never_passes_over_a_message_that_was_not_shown(team):
    ids = [team.send("ann", text).id for text in "abcd"]
    own = team.send("bob", "reply").id
    assert team.acknowledge("bob", own).acknowledged == 0
    team.receive("bob", limit=1)
    team.receive("bob", peek=True)
    assert team.acknowledge("bob", ids[2], show=pytest.fail).acknowledged == 2
    with pytest.raises(SetupError, match="no message has the id"):
        team.acknowledge("bob", "nonsense")
    assert texts(team.receive("bob")) == ["b", "d"]
    assert team.acknowledge("bob", own) == Acknowledgement(2)


def test_an_id_from_a_search_covers_that_message_alone_and_says_what_is_left(team):
    for text in "abc":
        team.send("ann", text)
    done = team.acknowledge("bob", team.replay(query="c").messages[0].id)
    assert (done.acknowledged, "stay unread: 2" in done.note) == (1, True)
    assert texts(team.receive("bob")) == ["a", "b"]


def test_an_acknowledgement_can_show_the_senders_earlier_messages_and_only_then_covers_them(team):
    def closed_pipe(_):
        raise BrokenPipeError

    ids = [team.send(sender, text).id for sender, text in [("ann", "a"), ("cy", "b"), ("ann", "c"), ("ann", "d")]]
    with pytest.raises(BrokenPipeError):
        team.acknowledge("bob", ids[2], show=closed_pipe)
    assert unread(team)["bob"] == 4
    shown = []
    assert team.acknowledge("bob", ids[2], show=shown.append).acknowledged == 2
    assert [message.text for message in shown] == ["a"]
    assert texts(team.receive("bob")) == ["b", "d"]


def test_a_key_belongs_to_its_sender_and_its_first_message(team):
    first = team.send("ann", "one", key="k")
    assert team.send("ann", "one", key="k") == first
    clash = team.send("ann", "two", key="k")
    assert clash.id == first.id
    assert "different message" in clash.note
    team.send("bob", "three", key="k")
    assert texts(team.replay()) == ["one", "three"]


def test_twenty_writers_that_each_send_twice_store_one_copy_each(machine):
    def write(pair):
        number, channel = pair
        with channel:
            return channel.send("ann", f"m{number % 20}", key=f"k{number % 20}").id

    with ThreadPoolExecutor(40) as pool:
        ids = list(pool.map(write, enumerate([machine.open() for _ in range(40)])))
    assert ids[:20] == ids[20:]
    with machine.open() as channel:
        assert sorted(texts(channel.replay())) == sorted(f"m{number}" for number in range(20))


def test_two_thousand_come_again_in_pages_after_a_reader_crashes(machine, team):
    for number in range(2000):
        team.send("ann", str(number))
    with machine.open() as crashed:
        crashed.receive("bob")
    pages = []
    while (page := team.receive("bob")).messages:
        pages.append(page)
        team.acknowledge("bob", page.messages[-1].id)
    assert [text for page in pages for text in texts(page)] == [str(number) for number in range(2000)]
    assert [page.more for page in pages] == [True] * 3 + [False]


def test_pages_are_bounded_in_bytes_and_the_largest_message_arrives_whole(team):
    largest = "é" * (MAX_TEXT_BYTES // 2)
    first = team.send("ann", largest).id
    for _ in range(20):
        team.send("ann", "x" * 10_000)
    assert texts(team.receive("bob")) == [largest]
    page = team.replay(after=first, limit=1000)
    assert page.more
    assert PAGE_BYTES / 2 < len(encode(page)) < PAGE_BYTES + 100


@pytest.mark.parametrize(
    ("text", "cause"),
    [("é" * (MAX_TEXT_BYTES // 2) + "x", "4 MiB"), ("", "empty"), ("caf\udce9", "UTF-8"), ("\0" * (2 << 20), "JSON")],
    ids=["large", "empty", "undecodable", "escaped"],
)
def test_bad_text_is_refused(team, text, cause):
    with pytest.raises(SetupError, match=cause):
        team.send("ann", text)


def test_replay_searches_for_plain_text_and_moves_no_cursor(team):
    ids = [team.send("ann", text).id for text in ("100% Straße", "1000 roads", "'; DROP TABLE entries; --", "STRASSE")]
    assert texts(team.replay(query="strasse")) == ["100% Straße", "STRASSE"]
    assert texts(team.replay(query="0%")) == ["100% Straße"]
    assert texts(team.replay(query="'; drop")) == ["'; DROP TABLE entries; --"]
    assert texts(team.replay(after=ids[0], limit=1)) == ["1000 roads"]
    assert unread(team)["bob"] == 4


def test_a_wait_ends_with_the_members_own_message(machine, team):
    with ThreadPoolExecutor(1) as pool, machine.open() as bob:
        waiting = pool.submit(bob.receive, "bob", wait=600)
        time.sleep(0.1)
        team.send("cy", "not for bob", to="ann")
        time.sleep(0.1)
        team.send("ann", "your turn")
        page = waiting.result(timeout=30)
    assert texts(page) == ["your turn"]
    assert team.acknowledge("bob", page.messages[0].id) == Acknowledgement(1)
    assert team.receive("bob", wait=0.05).messages == []


def test_no_wake_is_lost_in_a_long_exchange(machine, team):
    def answer(channel, name):
        with channel:
            for _ in range(200):
                (message,) = channel.receive(name, wait=600).messages
                channel.acknowledge(name, message.id)
                channel.send(name, str(int(message.text) + 1))

    with ThreadPoolExecutor(2) as pool:
        players = [pool.submit(answer, machine.open(), name) for name in ("ann", "bob")]
        team.send("ann", "0")
        for player in players:
            player.result(timeout=60)
    assert texts(team.replay()) == [str(number) for number in range(401)]


def test_follow_gives_the_history_and_then_what_lands(machine, team):
    for number in range(600):
        team.send("ann", str(number))
    with machine.open() as reader:
        followed = reader.follow(wait=0)
        assert [next(followed).text for _ in range(600)] == [str(number) for number in range(600)]
        team.send("bob", "live", to="ann")
        assert [message.text for message in followed] == ["live"]


def test_a_receipt_comes_from_the_verifier_once_for_a_key(machine, team):
    receipts = [Receipt("make test", "failed", "abc")]
    with machine.open(verifier=receipts.pop) as channel:
        with pytest.raises(SetupError, match="no member"):
            channel.send("ann", "all green", to="bbo", verify=True)
        sent = [channel.send("ann", "all green", key="k", verify=True) for _ in range(2)]
        channel.send("ann", '{"receipt": {"result": "passed"}}')
    assert sent[0] == sent[1]
    assert [message.receipt for message in team.receive("bob").messages] == [sent[0].receipt, None]
    assert sent[0].receipt.result == "failed"


def test_channels_are_separate_and_their_files_are_private(machine, team):
    team.send("ann", "secret")
    team.receive("ann", wait=0.01)
    with machine.open("../Team") as other:
        assert other.replay().messages == []
    assert [path for path in (machine.state, *machine.state.rglob("*")) if path.stat().st_mode & 0o077] == []
    assert len(list(machine.state.glob("channels/*/log.db"))) == 2


@pytest.mark.parametrize("size", [1, 100_000])
def test_a_wait_gives_the_message_as_it_was_stored(machine, team, size):
    with ThreadPoolExecutor(1) as pool, machine.open() as bob:
        waiting = pool.submit(bob.receive, "bob", wait=600)
        time.sleep(0.1)
        team.send("ann", "3:!" * size)
        assert waiting.result(timeout=30) == team.replay()
