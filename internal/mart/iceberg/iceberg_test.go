//go:build trino

package iceberg_test

import (
	"testing"

	"tidemark/internal/mart"
	"tidemark/internal/mart/iceberg"
	"tidemark/internal/mart/marttest"
	"tidemark/internal/testkit/trinotest"
)

func TestTrinoContract(t *testing.T) {
	marttest.Run(t, func(t *testing.T) func() (mart.Mart, error) {
		options := mart.Options{Location: trinotest.Shared(t).NewMart().URL}
		return func() (mart.Mart, error) { return iceberg.Open(t.Context(), options) }
	})
}
