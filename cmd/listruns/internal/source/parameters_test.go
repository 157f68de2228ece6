package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parametersOf(t *testing.T, query string) parameters {
	_, p, err := parseURL("postgres://db/app?" + query)
	require.NoError(t, err)
	return p
}

func TestParametersForPostgres(t *testing.T) {
	for query, want := range map[string]string{
		"schema=public&pgbouncer=true&connection_limit=1":        "",
		"currentSchema=a,b&prepareThreshold=0&ApplicationName=x": "",
		"sslmode=require&channel_binding=require":                "channel_binding=require&sslmode=require",
		"ssl=true":          "sslmode=verify-full",
		"sslmode=no-verify": "sslmode=require",
		"sslmode=require&sslaccept=strict&sslcert=ca.pem": "sslmode=verify-full&sslrootcert=ca.pem",
		"sslcert=me.pem&sslkey=me.key":                    "sslcert=me.pem&sslkey=me.key",
		"options=-c%20role%3Dann&TimeZone=Etc/GMT+1":      "TimeZone=Etc%2FGMT%2B1&options=-c%20role%3Dann",
	} {
		p := parametersOf(t, query)
		p.forPostgres()
		assert.Equal(t, want, p.encode(), query)
	}
}

func TestParametersForMySQL(t *testing.T) {
	for query, want := range map[string]string{
		"charset=utf8mb4,utf8&serverTimezone=UTC&useSSL=false": "",
		"ssl-mode=REQUIRED":                         "tls=skip-verify",
		"sslMode=VERIFY_IDENTITY":                   "tls=true",
		"useSSL=true&verifyServerCertificate=true":  "tls=true",
		`ssl={"rejectUnauthorized":true}`:           "tls=true",
		"ssl_ca=ca.pem":                             "tls=true",
		"ssl-mode=REQIURED":                         "tls=reqiured",
		"tls=true&ssl-mode=DISABLED&readTimeout=5s": "readTimeout=5s&tls=true",
	} {
		p := parametersOf(t, query)
		p.forMySQL()
		assert.Equal(t, want, p.encode(), query)
	}
}
