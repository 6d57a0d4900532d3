package project_test

import (
	"strings"
	"testing"
)

func TestAMistypedMartURLIsNoPath(t *testing.T) {
	for _, start := range []string{"trino:/", "trino:", "trino//", "Trino;//", "jdbc:trino://", "https://"} {
		_, err := load(t, "mart: "+start+"etl:hunter2@host/iceberg/sales\ntables: {t: {file: t.csv}}")
		if err == nil || !strings.Contains(err.Error(), "trino:// URL") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", start, err)
		}
	}
}

// The name tells one mart's capture from another's.
func TestMartNameHasThePlaceAndNoSecret(t *testing.T) {
	for url, want := range map[string]string{
		"trino://etl:hunter2@host/iceberg/sales?storage=/lake": "trino://host/iceberg/sales",
		"trino://host/iceberg/sales?token=hunter2":             "trino://host/iceberg/sales",
		"trino://etl:123?token=x@host/iceberg/sales":           "trino://",
		"trino://etl:123/iceberg/sales":                        "trino://",
	} {
		p, err := load(t, "mart: "+url+"\ntables: {t: {file: t.csv}}")
		if err != nil {
			t.Fatal(err)
		}
		if got := p.MartName(); got != want {
			t.Errorf("%s is named %s", url, got)
		}
	}
}
