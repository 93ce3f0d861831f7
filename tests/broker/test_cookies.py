"""A session that a key earns is as good as the key."""

import pytest
from desk import API, CURL

SESSION = "Tg5Yh2Uj8Ik3Ol7Pq1Ws4Ed9"
JAR = "-b jar -c jar"


def sets(*headers, body=b""):
    def page(visit):
        visit.send_response(200)
        for header in headers:
            visit.send_header("Set-Cookie", header)
        visit.send_header("Content-Length", len(body))
        visit.end_headers()
        visit.wfile.write(body)

    return page


@pytest.mark.parametrize("value", [SESSION, f'"{SESSION}"', f"s%3A{SESSION}=="])
def test_the_child_gets_a_stand_in_and_the_service_gets_its_cookie_back(desk, value):
    desk.site.pages = {
        "/v1/login": sets(f"sid={value}; Path=/; HttpOnly", "lang=en; Path=/", body=f"open {value}".encode()),
        "/v1/echo": lambda visit: visit.reply(visit.headers["Cookie"].encode()),
    }
    shown = desk.output(f"{CURL} -i {JAR} {API}/v1/login; curl -sS {JAR} {API}/v1/echo; cat jar")
    assert (SESSION in shown, "; Path=/; HttpOnly" in shown, "open" in shown) == (False, True, True)
    assert sorted(desk.keys_seen("Cookie")[1].split("; ")) == ["lang=en", f"sid={value}"]
    assert [record["path"] for record in desk.records("broker_swap")] == ["/v1/login", "/v1/echo"]


def test_a_cookie_goes_only_on_its_keys_routes(desk):
    desk.broker("OTHER_KEY", "api.shop.test/admin")
    desk.site.pages["/v1/"] = sets(f"sid={SESSION}; Path=/")
    off = f"curl -sSf --path-as-is {JAR} {API}/admin {API}/v1/../admin; curl -sSf -X DELETE {JAR} {API}/me"
    desk.output(f"{CURL} {JAR} {API}/v1/login; {off}", env={"OTHER_KEY": "Hn6Bv2Cx9Zl4Kj7Mq1Wr"})
    assert [SESSION in cookie for cookie in desk.keys_seen("Cookie")[1:]] == [False] * 3


def test_a_cookie_that_a_cookie_earns_is_withheld_too(desk):
    renewed = SESSION[::-1]
    desk.site.pages = {"/v1/login": sets(f"sid={SESSION}"), "/v1/renew": sets(f"sid={renewed}")}
    shown = desk.output(f"{CURL} {JAR} {API}/v1/login; curl -sSi {JAR} {API}/v1/renew {API}/v1/x")
    assert (renewed in shown, desk.keys_seen("Cookie")[-1]) == (False, f"sid={renewed}")


def test_cookies_joined_in_one_header_are_withheld(desk):
    date = "Expires=Wed, 21 Oct 2099 07:28:00 GMT"
    desk.site.pages["/"] = sets(f"lang=en; {date}, sid={SESSION}; Path=/")
    shown = desk.output(f"{CURL} -i {API}/v1/x")
    assert (SESSION in shown, date in shown) == (False, True)


def test_a_cookie_may_come_back_in_a_header_against_forgery(desk):
    desk.site.pages["/"] = sets(f"csrftoken={SESSION}")
    token = "$(awk '/csrftoken/ { print $7 }' jar)"
    desk.output(f"{CURL} {JAR} {API}/v1/x; curl -sS {JAR} -H X-CSRFToken:{token} -H X-Note:{token} {API}/v1/x")
    assert (desk.keys_seen("X-CSRFToken")[1], desk.keys_seen("X-Note")[1] == SESSION) == (SESSION, False)


def test_a_cookie_that_no_key_earned_is_left_alone(desk):
    desk.site.pages["/"] = sets(f"visitor={SESSION}")
    assert SESSION in desk.output(f"curl -sSi {API}/v1/x")


def test_an_expired_session_is_no_sign_of_a_rotated_key(desk):
    desk.site.pages = {"/v1/login": sets(f"sid={SESSION}"), "/v1/x": lambda visit: visit.reply({}, 401)}
    done = desk.sh(f"{CURL} {JAR} {API}/v1/login; curl -sS {JAR} {API}/v1/x")
    assert (desk.keys_seen("Cookie")[1], "401" in done.stderr) == (f"sid={SESSION}", False)
