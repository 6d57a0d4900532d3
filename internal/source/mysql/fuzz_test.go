package mysql

import (
	"testing"

	"tidemark/internal/testkit/urltest"
)

func FuzzURL(f *testing.F) {
	urltest.FuzzPassword(f, "mysql", func(url string) (string, error) {
		d, err := New(url, ".")
		if err != nil {
			return "", err
		}
		return d.(*database).config.Passwd, nil
	})
}
