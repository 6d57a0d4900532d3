package change

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNetEqualsAMapAlsoBeyondItsMemory(t *testing.T) {
	for _, padding := range []int{0, netMemory / 1000} {
		var net Net
		defer net.Close()
		random, pad := rand.New(rand.NewPCG(1, 0)), []byte(strings.Repeat("x", padding))
		want, got := map[string]int64{}, map[string]int64{}
		for range 4000 {
			key, weight := fmt.Sprint(random.IntN(2000)), int64(random.IntN(3)-1)
			want[key] += weight
			if err := net.Add(Image(nil).With([]byte(key)).With(nil).With(pad), weight); err != nil {
				t.Fatal(err)
			}
		}
		if spilled := len(net.runs) > 1; spilled != (padding > 0) {
			t.Fatalf("padding %d made %d runs", padding, len(net.runs))
		}
		err := net.Each(func(image Image, weight int64) error {
			key, image := image.Next()
			null, image := image.Next()
			padded, image := image.Next()
			if _, twice := got[string(key)]; twice || null != nil || padded == nil || len(padded) != padding || len(image) > 0 {
				t.Errorf("%s came twice or damaged", key)
			}
			got[string(key)] = weight
			return nil
		})
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("padding %d: %d sums, want %d; %v", padding, len(got), len(want), err)
		}
	}
}
