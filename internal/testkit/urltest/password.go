// Package urltest is the fuzz target that the URLs of all databases share. It connects to nothing.
package urltest

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/project"
)

// FuzzPassword types a password into a URL as it is. Whatever it starts with, its end must
// be taken for the password or refused, and reach neither a new project file nor a message.
func FuzzPassword(f *testing.F, scheme string, passwordOf func(url string) (string, error)) {
	for _, seed := range []string{"", "a@b", "a/b", "a?b", "a#b", "%zz", "a b", "a?b/c", "1/", "1?", "1#", "a@b/c", "a@b?c=d", "a@b,c", `a"b`} {
		f.Add(seed)
	}
	const secret = "hunter2"
	f.Fuzz(func(t *testing.T, start string) {
		url := scheme + "://user:" + start + secret + "@host/db"
		shown := project.WithoutPasswords(fmt.Sprintf("%q", url))
		if password, err := passwordOf(url); err != nil {
			shown += err.Error()
		} else if written, _, _ := project.DraftSource(url, "."); !strings.Contains(start, "${") {
			if shown += written.URL + written.Name; !strings.HasSuffix(password, secret) {
				t.Errorf("the password of %s is taken to be %q", url, password)
			}
		}
		if strings.Contains(shown, secret) {
			t.Errorf("%s shows as %s", url, shown)
		}
	})
}
