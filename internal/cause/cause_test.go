package cause_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/internal/cause"
)

const traceback = `Traceback (most recent call last):
  File "/app/jobs.py", line 12, in charge
    total = order["total"]
            ~~~~~^^^^^^^^^
KeyError: 'total'
`

func TestHeadline(t *testing.T) {
	for name, c := range map[string]struct{ message, want string }{
		"nothing":            {" \n", ""},
		"lines":              {"\n disk is  full\r\nat step 2", "disk is full"},
		"an announcement":    {"Command failed: \r\n\r\n  no such file\r\nusage: …", "Command failed: no such file"},
		"JSON announced":     {"Error:\n{\n \"message\": \"no disk\"\n}", "Error: no disk"},
		"colours":            {"\x1b[1;31mError:\x1b[0m no \x1b]8;;http://x\x1b\\route\x1b]8;;\x1b\\", "Error: no route"},
		"control characters": {"a\x00b\x1bc\xff", "a b c\uFFFD"},
		"long":               {strings.Repeat("я", 400), strings.Repeat("я", 150) + "…"},

		"Python":            {traceback, "KeyError: 'total'"},
		"Python on Windows": {strings.ReplaceAll(traceback, "\n", "\r\n"), "KeyError: 'total'"},
		"Python in a log":   {"starting\n" + traceback + "exit status 1", "KeyError: 'total'"},
		"Python, chained": {traceback + "\nDuring handling of the above exception, another exception occurred:\n\n" +
			"Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\nValueError: no total\nsee the manual", "ValueError: no total"},
		"Python, a group": {"  + Exception Group Traceback (most recent call last):\n  | ExceptionGroup: tasks (1 sub-exception)\n  +-+---- 1 ----\n" +
			"    | Traceback (most recent call last):\n    |   File \"a.py\", line 2, in f\n    | OSError: gone\n    +----", "OSError: gone"},
		"Python, a bare group": {"  + Exception Group Traceback (most recent call last):\n  |   File \"a.py\", line 2, in f\n" +
			"  | ExceptionGroup: tasks (1 sub-exception)\n  +-+---- 1 ----\n    | OSError: gone\n    +----", "ExceptionGroup: tasks (1 sub-exception)"},
		"Python, cut short": {traceback[:90], `File "/app/jobs.py", line 12, in charge`},

		"Java": {"Exception in thread \"main\" java.lang.IllegalStateException: closed\n\tat a.B.c(B.java:3)", "java.lang.IllegalStateException: closed"},
		"Java with causes": {"a.Wrapper: failed\n\tat a.B.c(B.java:3)\nCaused by: a.Middle: x\n\t... 3 more\nCaused by: java.net.ConnectException: refused\n" +
			"\tSuppressed: a.Other\n\tCaused by: a.Aside", "java.net.ConnectException: refused"},

		"Go":            {"listening\npanic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.main()", "panic: assignment to entry in nil map"},
		"Go, recovered": {"panic: boom [recovered, repanicked]\n\ngoroutine 7 [running]:", "panic: boom"},

		"JSON":              {`{"name":"Error","stack":"Error: declined\n at x","message":"declined"}`, "declined"},
		"JSON, nested":      {"{\n \"error\": {\"code\": 7, \"message\": \"\\u001b[31mquota\\u001b[0m\"}\n}", "quota"},
		"JSON of attempts":  {`[{"attempt":1,"error":"first"},{"attempt":2,"error":"second"}]`, "second"},
		"JSON of a trace":   {`{"error":"Traceback (most recent call last):\n  File \"a\"\nOSError: gone"}`, "OSError: gone"},
		"JSON after text":   {`POST /charges: 402 {"error":{"message":"card declined"}}`, "POST /charges: 402 card declined"},
		"JSON that is mute": {`{"code":7}`, `{"code":7}`},
		"HTML":              {"<html>\r\n<head><title>502 Bad Gateway</title></head>", "502 Bad Gateway"},
		"HTML in capitals":  {"<!DOCTYPE HTML>\n<HTML><TITLE>\nDown\n</TITLE>", "Down"},
		"XHTML":             {"<?xml version='1.0'?>\n<!-- proxy -->\n<html lang='en'><titlebar/><title id='t'>Down</title>", "Down"},
		"a parser of HTML":  {"<html.parser.HTMLParser>: <title>Shoes</title>", "<html.parser.HTMLParser>: <title>Shoes</title>"},
		"not HTML":          {"<class 'ValueError'>: bad <title>Shoes</title>", "<class 'ValueError'>: bad <title>Shoes</title>"},
		"not JSON":          {`[worker] {oops}`, `[worker] {oops}`},
	} {
		assert.Equal(t, c.want, cause.Headline(c.message), name)
	}
}

func TestOf(t *testing.T) {
	for want, messages := range map[string][]string{
		"order # timed out after #":       {"order 7 timed out after 1.5s", "order 1,204 timed out after 150ms\nretrying"},
		"no run #":                        {"no run 0190a1b2-abcd-7def-beef-0123456789ab", "no run 01HZX3K9QW", "no run deadbeef"},
		"locked since #":                  {"locked since 2026-03-10T14:30:00.123+01:00", "locked since Tue, 10 Mar 2026 14:30:00"},
		"dial tcp #: refused":             {"dial tcp 10.0.0.7:5432: refused", "dial tcp 10.0.12.1:6432: refused"},
		"no customer cus_#":               {"no customer cus_9f8aK2", "no customer cus_NffrFeUfNVbHib"},
		"mail to # bounced":               {"mail to ann.lee@example.com bounced", "mail to bob@example.org bounced"},
		"заказ # не найден":               {"заказ 17 не найден", "заказ #18 не найден"},
		"الطلب # غير موجود":               {"الطلب ١٧ غير موجود", "الطلب ２０５ غير موجود"},
		"order # got 502 Bad Gateway":     {"order 404 got 502 Bad Gateway"},
		"order # Not Found":               {"order 123 Not Found"},
		"seat # Conflicts with a booking": {"seat 409 Conflicts with a booking"},
		"HTTP 404 for order #":            {"HTTP 404 for order 7"},
		"HTTP Error 404, exit code -9":    {"HTTP Error 404, exit code -9"},
		"EXIT_CODE=3 in zipcode #":        {"EXIT_CODE=3 in zipcode 101"},
		"HTTP/# 502 from #":               {"HTTP/2 502 from 10.0.0.1"},
		"returncode=137, {'status': 404}": {"returncode=137, {'status': 404}"},
		"status: #% done":                 {"status: 45% done"},
		"status: # items":                 {"status: 17/250 items"},
		"cannot decode # rows":            {"cannot decode 17 rows"},
		"dial http: #":                    {"dial http: 10.0.0.1"},
		"exit status 137":                 {"exit status 137"},
		"StatusCode: 503, code #":         {"StatusCode: 503, code 70012"},
		"KeyError: 'total'":               {traceback},
		"":                                {""},

		"psycopg2.errors.Http2Error: S3 said NO_SUCH_BUCKET": {"psycopg2.errors.Http2Error: S3 said NO_SUCH_BUCKET"},
	} {
		for _, message := range messages {
			assert.Equal(t, want, cause.Of(message), message)
		}
	}
}

func TestCommonKeepsWhatAllShare(t *testing.T) {
	common := cause.Common("port 8080 for order 1 in 2s", "port 8080 for order 22 in 2s")
	assert.Equal(t, "port 8080 for order # in 2s", common)
	assert.Equal(t, "port 8080 for order # in #", cause.Common(common, "port 8080 for order 1 in 9s"))
}

func TestWhatLiesBeyondALongCauseIsNotShared(t *testing.T) {
	steps := strings.Repeat("while calling step: ", 9)
	assert.Equal(t, cause.Of(steps+"disk full"), cause.Common(steps+"disk full", steps+"access denied"))
	assert.Equal(t, "port 80, order #…", cause.Common("port 80, order 1…", "port 80, order 2…"), "that was not cut")
}

func TestJSONIsReadOnlySoFar(t *testing.T) {
	long := `{"message":"boom","padding":"` + strings.Repeat("x", 300<<10) + `"}`
	assert.Equal(t, long[:300]+"…", cause.Headline(long))

	nested := strings.Repeat("x", 400) // so that what is left of it is cut, and no JSON any more
	for range 9 {
		nested = strconv.Quote(nested)
	}
	assert.True(t, strings.HasPrefix(cause.Headline(nested), `"x`))
}

func FuzzOf(f *testing.F) {
	f.Add(traceback)
	f.Add(`x {"message":"a@b.c 12 \u0000"}`)
	f.Add("de\x1b[1mclined")
	f.Add(`de{"message":"cl\u0069ned"}`)
	f.Add(`de{"message":"clined"}`)
	f.Fuzz(func(t *testing.T, message string) {
		of := cause.Of(message)
		assert.True(t, utf8.ValidString(of))
		assert.NotContains(t, of, "\x00")
		assert.Less(t, len(of), 256)
		assert.Equal(t, cause.Headline(message) == "", of == "")
		if traces := cause.Traces(of); traces != nil {
			lacks := func(text string) bool { return !strings.Contains(message, text) }
			hasAll := func(texts []string) bool { return !slices.ContainsFunc(texts, lacks) }
			assert.True(t, slices.ContainsFunc(traces, hasAll), "%q", traces)
		}
		assert.Equal(t, cause.Headline(message), cause.Headline(cause.Headline(message)))
	})
}
