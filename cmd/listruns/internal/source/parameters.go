package source

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A URL from an application's settings has parameters for that application's driver. Ours
// would send them to the server as settings. So those that say how to connect are put in
// our driver's words, and those that only tune the other driver are left out.

// tuning matches the parameters in snake case by which Prisma, Rails, Ecto, SQLAlchemy and
// some poolers tune a client. JDBC's are told by their camel case.
var tuning = regexp.MustCompile(`^(pgbouncer|supa|uselibpqcompat|connection_limit|socket_timeout|checkout_timeout|pool(_\w+)?|` +
	`(prepared_)?statement_cache_size|prepared_statements|max_(idle_)?connection_lifetime|max_overflow|reconnect|encoding|charset|collation|` +
	`use_unicode|binary_prefix|local_infile|auth_plugin|autocommit|server_?version|keepalives\w*|tcp_user_timeout|gssencmode|sslcompression)$`)

var camelCase = regexp.MustCompile(`^[a-z]+[A-Z]`)

// parameters are those of a URL.
type parameters url.Values

// take removes the parameters with one of some names, whatever their case, hyphens and
// underscores. It returns the value of the first, or "".
func (p parameters) take(names ...string) (value string) {
	plain := strings.NewReplacer("-", "", "_", "")
	for _, name := range names {
		for key, values := range p {
			if !strings.EqualFold(plain.Replace(key), name) {
				continue
			}
			if value == "" {
				value = values[0]
			}
			delete(p, key)
		}
	}
	return value
}

// offer sets a parameter that has no value yet.
func (p parameters) offer(key, value string) {
	if p[key] == nil && value != "" {
		p[key] = []string{value}
	}
}

// dropForeign removes the parameters that tune another driver, but for some that are ours.
func (p parameters) dropForeign(own ...string) {
	for key := range p {
		if (tuning.MatchString(key) || camelCase.MatchString(key) || key == "ApplicationName") && !slices.Contains(own, key) {
			delete(p, key)
		}
	}
}

// encode spells a space as %20, since to libpq a + is no space.
func (p parameters) encode() string { return strings.ReplaceAll(url.Values(p).Encode(), "+", "%20") }

// sslMode takes out whatever says how to use TLS. It returns that as libpq's sslmode, or "".
// A word that it does not know is returned as it is, for the driver to refuse.
func (p parameters) sslMode() string {
	mode := strings.ReplaceAll(strings.ToLower(p.take("sslmode", "ssl")), "_", "-")
	accept := p.take("sslaccept")
	verify := strings.ToLower(p.take("verifyServerCertificate", "sslVerifyIdentity", "sslVerifyCert"))
	use := strings.ToLower(p.take("requireSSL", "useSSL"))
	switch {
	case accept == "strict", verify == "true", strings.HasPrefix(mode, "{"): // the last is Node's object of options
		return "verify-full"
	case mode == "" && (accept != "" || use == "true"):
		return "require"
	}
	synonyms := map[string]string{
		"disabled": "disable", "false": "disable", "0": "disable", "preferred": "prefer",
		"required": "require", "no-verify": "require", "trust": "require",
		"verify-identity": "verify-full", "true": "verify-full", "1": "verify-full",
	}
	if synonym, ok := synonyms[mode]; ok {
		return synonym
	}
	return mode
}

// rootCertificate takes out the file of the authority that signed the server's certificate.
// Prisma calls it sslcert, which for others is the client's own and comes with a key.
func (p parameters) rootCertificate() string {
	names := []string{"sslrootcert", "sslca", "serverSslCert"}
	if p["sslkey"] == nil {
		names = append(names, "sslcert")
	}
	return p.take(names...)
}

// forPostgres puts p in the words of pgx, and returns the schema that it names, if any. That
// does not become the search_path, which PgBouncer refuses.
func (p parameters) forPostgres() (schema string) {
	schema, _, _ = strings.Cut(p.take("schema", "currentSchema"), ",")
	p.offer("sslmode", p.sslMode())
	p.offer("sslrootcert", p.rootCertificate())
	p.take("timeout")
	p.dropForeign()
	return schema
}

// ownOfMySQL are the parameters of go-sql-driver that say how to connect.
var ownOfMySQL = []string{
	"allowCleartextPasswords", "allowFallbackToPlaintext", "allowNativePasswords", "allowOldPasswords",
	"connectionAttributes", "interpolateParams", "maxAllowedPacket", "readTimeout", "serverPubKey", "writeTimeout",
}

// forMySQL puts p in the words of go-sql-driver. It returns the path of a socket and the file
// of a root certificate, for which that has none.
func (p parameters) forMySQL() (socket, rootCertificate string) {
	socket, rootCertificate = p.take("socket", "unixSocket", "socketPath"), p.rootCertificate()
	mode := p.sslMode()
	if rootCertificate != "" && mode != "disable" {
		mode = "verify-full"
	}
	tls := map[string]string{"disable": "false", "prefer": "preferred", "require": "skip-verify", "verify-ca": "true", "verify-full": "true"}
	p.offer("tls", tls[mode])
	p.offer("tls", mode)
	p.take("connectTimeout")
	delete(p, "timezone") // that of a client's dates, unlike the server's time_zone
	p.dropForeign(ownOfMySQL...)
	return socket, rootCertificate
}
