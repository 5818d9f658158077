"""The page in real browsers, against the real service."""

import base64
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright
from serving import HOSTILE, serving

expect.set_options(timeout=30_000)
# Each browser's own fake microphone is wrapped, so that a test can see what is still on.
WATCH_MICROPHONE = """
window.tracks = [];
const devices = navigator.mediaDevices ?? {}, open = devices.getUserMedia?.bind(devices);
devices.getUserMedia = async (wanted) => {
  if (window.blocked) throw new DOMException("Permission denied", "NotAllowedError");
  const stream = await open(wanted);
  tracks.push(...stream.getTracks());
  return stream;
};
"""
DROP = """(target, files) => {
  const event = new Event("drop", { bubbles: true, cancelable: true });
  const made = files.map(([name, data]) => new File([Uint8Array.fromBase64(data)], name));
  target.dispatchEvent(Object.assign(event, { dataTransfer: { files: made } }));
}"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("page"), "--max-attempts=999") as running:
        yield running


@pytest.fixture(scope="module", params=os.environ.get("VOXKIN_BROWSERS", "chromium").split())
def browser(request, clips, tmp_path_factory):
    """Chromium, unless `VOXKIN_BROWSERS` names it and firefox."""
    if not (program := shutil.which(request.param)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {request.param} on PATH")
    voice = tmp_path_factory.mktemp("microphone") / "voice.wav"
    soundfile.write(voice, *soundfile.read(clips["john-2"]))
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-audio-capture={voice}", "--disable-background-networking"]
    preferences = {
        "media.navigator.streams.fake": True,
        "media.navigator.permission.disabled": True,
    }
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=program, args=flags)
        else:
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=preferences
            )


@pytest.fixture
def page(browser, service):
    """Signed in. Afterwards it must have had no error, and have asked nobody else for anything."""
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(WATCH_MICROPHONE)
        page.goto(service.url)
        page.fill("#token", service.token)
        page.keyboard.press("Enter")
        expect(page.locator("#view-compare")).to_be_visible()
        yield page
        assert not errors
        assert page.locator("img").count() == 0
        own = service.url, f"blob:{service.url}", "data:"
        assert all(url.startswith(own) and service.token not in url for url in page.requested)
    for each in service.http.get("/v1/speakers").json():
        service.http.delete(f"/v1/speakers/{quote(each['name'], '')}")


@pytest.fixture
def john(service, page, clips):
    """He is enrolled, and the page of speakers is open with his name and another clip of him."""
    files = {"audio": Path(clips["john-1"]).read_bytes()}
    service.http.post("/v1/speakers/John/recordings", files=files).raise_for_status()
    page.click("#tab-speakers")
    page.fill("#name", "John")
    choose(page, "c", clips["john-2"])
    return page.locator("#answer-speakers")


def choose(page, slot, path):
    page.set_input_files(f"#clip-{slot} [type=file]", path)
    expect(page.locator(f"#clip-{slot} .waveform")).to_be_visible()


def drop(page, selector, *paths):
    files = [[Path(it).name, base64.b64encode(Path(it).read_bytes()).decode()] for it in paths]
    page.eval_on_selector(selector, DROP, files)


def test_two_dropped_clips_are_compared_and_nothing_is_stored(page, service, clips):
    answer = page.locator("#answer-compare")
    drop(page, "h1", clips["john-1"], clips["cori-1"])
    page.click("#compare")
    expect(answer).to_contain_text(re.compile("Rejected.* support for two different speakers"))
    page.click("#example-same")
    expect(answer).to_contain_text(re.compile("Accepted.* support for one speaker.*john-2"))
    threshold, marker = (page.locator(it).bounding_box()["x"] for it in (".threshold", ".marker"))
    assert threshold < marker
    page.wait_for_function("() => document.querySelector('audio').duration > 5")
    assert service.http.get("/v1/speakers").json() == []


def test_the_clip_in_use_is_the_one_named_and_a_bad_one_clears_it(page, clips, tmp_path):
    card, answer = page.locator("#clip-b"), page.locator("#answer-compare")
    choose(page, "a", clips["john-1"])
    choose(page, "b", clips["john-2"])
    drop(page, "#clip-b .stage", clips["cori-1"])
    expect(card.locator(".name")).to_have_text("synthetic-cori-1.ogg")
    page.click("#compare")
    expect(answer).to_contain_text(re.compile("Rejected.*john-1.ogg against synthetic-cori-1"))
    (bad := tmp_path / "notes.wav").write_text("not audio")
    drop(page, "#clip-b", bad)
    expect(card.locator(".problem")).to_contain_text(re.compile("notes.wav.*WAV, FLAC, MP3"))
    for gone in card.locator(".waveform"), card.locator("audio"), card.locator(".name"), answer:
        expect(gone).to_be_hidden()
    expect(page.locator("#compare")).to_be_disabled()


def test_a_channel_a_person_and_a_range_are_picked_on_the_clip(page, clips, tmp_path):
    cori, lj, john = (soundfile.read(clips[it])[0] for it in ("cori-2", "ljspeech-2", "john-2"))
    first = np.r_[cori, lj, 0 * john]
    soundfile.write(
        call := tmp_path / "call.wav", np.c_[first, np.r_[0 * cori, 0 * lj, john]], 16000
    )
    card, answer = page.locator("#clip-b"), page.locator("#answer-compare")
    choose(page, "a", clips["ljspeech-1"])
    choose(page, "b", call)
    expect(page.locator("#compare-needs")).to_contain_text("Choose a channel")
    card.get_by_label("Channel 1").check()
    expect(page.locator("#compare-needs")).to_contain_text("Choose who")
    assert set(card.locator(".turn").all_text_contents()) == {"1", "2"}
    card.get_by_role("radio", name="Person 2").check()
    page.click("#compare")
    expect(answer).to_contain_text(re.compile(r"Accepted.*call.wav \(channel 1, person 2\)"))
    card.locator(".waveform").scroll_into_view_if_needed()
    box = card.locator(".waveform").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.9 * len(cori) / len(first), box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] - 5, box["y"] + 50)
    page.mouse.up()
    expect(answer).to_be_hidden()
    page.click("#compare")
    expect(answer).to_contain_text(re.compile(r"Rejected.*call.wav \(channel 1, 0 to \d"))


def test_a_double_click_makes_one_recording_and_the_microphone_ends_off(page):
    card = page.locator("#clip-a")
    page.evaluate("window.blocked = true")
    card.locator(".record").click()
    expect(card.locator(".problem")).to_contain_text("The microphone is blocked. Allow it")
    page.evaluate("window.blocked = false")
    card.locator(".record").dblclick()
    expect(card.locator(".invitation")).to_contain_text(re.compile("Recording: [1-9] s"))
    assert not [url for url in page.requested if "overview" in url]
    card.locator(".record").dblclick()
    expect(card.locator(".waveform")).to_be_visible()
    assert page.evaluate("tracks.map((track) => track.readyState)") == ["ended"]
    assert sum("overview" in url for url in page.requested) == 1


def test_a_name_in_use_is_asked_about_and_a_recording_can_be_removed(page, john, service, clips):
    def recordings():
        return service.http.get("/v1/speakers/John/recordings").json()

    before, question = recordings(), page.locator("#question")
    choose(page, "c", clips["cori-1"])
    page.click("#enroll")
    expect(question).to_contain_text("already enrolled")
    page.keyboard.press("Escape")
    expect(john).to_be_hidden()
    assert recordings() == before
    page.click("#enroll")
    page.get_by_role("button", name="Add to their enrolment").click()
    page.get_by_role("button", name="Add it anyway").click()
    expect(john).to_contain_text("Enrolled John")
    page.get_by_role("button", name="2 recordings").click()
    page.get_by_role("button", name="Remove recording 2 of John").click()
    page.click("#question-yes")
    expect(page.get_by_role("button", name="1 recording")).to_be_visible()
    assert recordings() == before


@pytest.mark.parametrize("change", ["name", "clip"])
def test_a_verdict_belongs_to_its_request(page, john, clips, change):
    page.evaluate("""() => {
      const plain = fetch;
      window.fetch = async (address, ...rest) => {
        const response = await plain(address, ...rest);
        if (!address.includes("verify")) return response;
        const content = await response.json();
        await new Promise((resolve) => (window.release = resolve));
        return Object.assign(response, { json: async () => content });
      };
    }""")
    page.click("#verify")
    expect(john).to_have_attribute("aria-busy", "true")
    expect(page.locator("#verify")).to_be_disabled()
    if change == "name":
        page.fill("#name", "Arthur")
    else:
        choose(page, "c", clips["cori-1"])
    page.wait_for_function("() => Boolean(window.release)")
    page.evaluate("() => { release(); return new Promise((resolve) => setTimeout(resolve)); }")
    expect(john).to_be_hidden()
    expect(page.locator("#verify")).to_be_enabled()


def test_identify_ranks_and_a_removal_or_a_reload_shows_the_true_state(page, john, clips):
    page.click("#identify")
    expect(john).to_contain_text("This sounds like John")
    choose(page, "c", clips["cori-1"])
    page.click("#identify")
    expect(john).to_contain_text(re.compile("Nobody is named.*enrol the clip.*Closest.*John"))
    page.fill("#name", HOSTILE)
    page.click("#enroll")
    expect(john).to_contain_text(f"Enrolled {HOSTILE}")
    choose(page, "c", clips["cori-2"])
    page.click("#verify")
    expect(john).to_contain_text(f"support for {HOSTILE}")
    page.get_by_role("button", name=f"Remove {HOSTILE}").click()
    page.click("#question-yes")
    expect(john).to_be_hidden()
    page.reload()
    expect(page.locator("#speakers li")).to_have_text([re.compile("^John")])


def test_words_fit_weak_evidence_and_failures_name_their_cause(page, john):
    even = {"decision": "reject", "llr": -0.04, "threshold": 3.7, "at_bound": False}
    for answer, words in [
        (lambda route: route.fulfill(json=even), "No support for either side.*about as likely"),
        (lambda route: route.abort(), "does not answer. Check that voxkin serve"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad"), r"proxy.*\(HTTP 502\)\. Check"),
    ]:
        page.unroute("**/verify*")
        page.route("**/verify*", answer)
        page.click("#verify")
        expect(john).to_contain_text(re.compile(words))
    page.route("**/v1/speakers?*", lambda route: route.abort())
    page.reload()
    expect(page.locator("#speakers")).to_contain_text("does not answer")
    page.evaluate("sessionStorage.token = 'from an earlier start'")
    page.reload()
    expect(page.locator("#sign-in-problem")).to_contain_text("did not accept that token")
    page.fill("#token", "naïve ✓")
    page.keyboard.press("Enter")
    expect(page.locator("#sign-in-problem")).to_contain_text("did not accept that token")


def test_it_works_by_keyboard_on_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.focus("#tab-compare")
    for _ in range(8):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == "example-same":
            break
    page.keyboard.press("Enter")
    expect(page.locator("#answer-compare")).to_contain_text("Accepted")
    expect(page.locator("#answer-compare h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_open_signs_in_once_and_the_token_is_in_no_log_or_address(browser, tmp_path):
    environment = {k: v for k, v in os.environ.items() if k != "VOXKIN_TOKEN"}
    command = [sys.executable, "-m", "voxkin", "serve", "--open", "--port=0", "--store=people.db"]
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "cwd": tmp_path,
    }
    with subprocess.Popen(command, env=environment | {"BROWSER": "echo %s"}, **options) as process:
        try:
            log = [process.stdout.readline() for _ in range(2)]
            address, ticket = (link := log[1].strip()).split("#")
            (page := browser.new_page()).goto(link)
            expect(page.locator("#view-compare")).to_be_visible()
            assert page.url == address
            assert page.evaluate("sessionStorage.token") not in "".join(log)
            again = {"headers": {"Authorization": f"Bearer {ticket}"}, "trust_env": False}
            assert httpx.post(f"{address}sign-in", **again).status_code == 401
            assert httpx.get(f"{address}v1/speakers", **again).status_code == 401
        finally:
            process.kill()
    page.click("#example-same")
    expect(page.locator("#clip-a .problem")).to_contain_text("voxkin serve is still running")
