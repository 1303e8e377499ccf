import io
import json

from cdxj_indexer.postquery import query_extract

from larbin_py.outputs.posts import query_of_post


def test_the_query_of_a_post_is_that_of_cdxj_indexer():
    body = json.dumps(
        [{"query": "{ a(é: 1) }", "variables": {"id": [1, 2.5, {"id": "x&y"}], "none": {}}}] * 2
    )
    theirs = query_extract("application/json", len(body), io.BytesIO(body.encode()), "")
    assert query_of_post(b"POST / HTTP/1.1\r\n\r\n" + body.encode()) == theirs


def test_its_constants_are_spelled_as_in_json():
    assert query_of_post(b'POST / HTTP/1.1\r\n\r\n{"a": true, "b": null}') == "a=true&b=null"
