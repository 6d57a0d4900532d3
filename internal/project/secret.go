package project

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// secretOption matches the names of a URL's options that hold secrets.
const secretOption = `\w*(?:password|token|secret_key)`

var (
	// The last @ ends the password, so one that was not percent-encoded is covered too.
	userPassword   = regexp.MustCompile(`(?s)^([^:]+://[^:/?]*:)([^?]+|[^/]+)(@[^@/?]*(?:[/?].*)?)$`)
	paramPassword  = regexp.MustCompile(`(?i)[?&](` + secretOption + `)=([^&]+)`)
	quotedURL      = regexp.MustCompile(`("[\w+:]*://[^\s:/?"]*:)(?:[^"\\]|\\.)+@|(://[^\s:/?]*:)\S+@|(?i)(\b` + secretOption + `=)[^&\s"]+`)
	secretVariable = regexp.MustCompile(`(?i)PASS|TOKEN|SECRET|JWT`)
	notInVariable  = regexp.MustCompile(`[^a-z0-9]+`)
)

// WithoutPasswords masks the secrets of the URLs that a message quotes because they stood in the wrong place.
func WithoutPasswords(message string) string {
	return quotedURL.ReplaceAllStringFunc(message, func(found string) string {
		parts := quotedURL.FindStringSubmatch(found)
		if parts[3] == "" {
			return parts[1] + parts[2] + "***@"
		}
		return parts[3] + "***"
	})
}

// DraftSource turns a URL as typed into a source for a project file in dir, in
// which each password or token is a ${NAME}. It also returns the URL to connect with.
func DraftSource(typed, dir string) (written *Source, connect string, err error) {
	written = &Source{URL: typed}
	connect, unset := expand(typed)
	if len(unset) > 0 {
		return written, "", Problemf("--source: %s", UnsetMessage(unset))
	}
	written.Name = sourceName(connect)
	hide := func(secret, suffix string) string {
		if variable.MatchString(secret) {
			return secret
		}
		if plain, err := url.PathUnescape(secret); err == nil {
			secret = plain
		}
		name := holderOf(secret)
		if name == "" {
			name = strings.ToUpper(written.Name + "_" + suffix)
			written.Unset = append(written.Unset, name)
		}
		return "${" + name + "}"
	}
	if parts := userPassword.FindStringSubmatch(typed); parts != nil {
		written.URL = parts[1] + hide(parts[2], "password") + parts[3]
	}
	written.URL = paramPassword.ReplaceAllStringFunc(written.URL, func(param string) string {
		parts := paramPassword.FindStringSubmatch(param)
		return param[:1] + parts[1] + "=" + hide(parts[2], parts[1])
	})
	if scheme, file, _ := strings.Cut(typed, ":"); !strings.HasPrefix(file, "/") && !variable.MatchString(file) {
		absolute, _ := filepath.Abs(file)
		if relative, err := filepath.Rel(dir, absolute); err == nil {
			written.URL = scheme + ":" + relative
		}
	}
	if name := holderOf(typed); name != "" && len(written.Unset) > 0 {
		written.URL, written.Unset = "${"+name+"}", nil
	}
	return written, connect, nil
}

// holderOf returns an environment variable that already holds this secret, or "".
func holderOf(secret string) string {
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(entry, "=")
		if value == secret && variable.MatchString("${"+name+"}") && (secretVariable.MatchString(name) || strings.Contains(secret, "://")) {
			return name
		}
	}
	return ""
}

// sourceName names a source after its database.
func sourceName(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "db"
	}
	base := path.Base(cmp.Or(parsed.Opaque, parsed.Path))
	if parsed.Scheme == "trino" { // its catalog, rather than the schema
		base, _, _ = strings.Cut(strings.TrimPrefix(parsed.Path, "/"), "/")
	}
	name := strings.Trim(notInVariable.ReplaceAllString(strings.ToLower(strings.TrimSuffix(base, path.Ext(base))), "_"), "_")
	if name == "" || name[0] <= '9' {
		return strings.TrimSuffix("db_"+name, "_")
	}
	return name
}
