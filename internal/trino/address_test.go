package trino_test

import (
	"strings"
	"testing"

	"tidemark/internal/trino"
)

func TestBadAddresses(t *testing.T) {
	for location, want := range map[string]string{
		"trino://ada:s3cret/x@host/erp":            "percent-encode",
		"trino://ada:1?s3cret@host/erp":            "unknown option",
		"trino://ada:s3cret@host/erp?tls=false":    "needs TLS",
		"trino://ada:s3cret@host/erp?token=s3cret": "remove one",
		"trino://ada@host/erp?tokn=s3cret":         "token",
		"trino://host/erp":                         "user@host",
		"trino://ada:s3cret@host/erp?ca=none.pem":  "`ca`",
	} {
		address, err := trino.Parse(location, t.TempDir())
		if err == nil {
			_, err = trino.Connect(address, trino.Session{})
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: want %q and no secret in: %v", location, want, err)
		}
	}
}
