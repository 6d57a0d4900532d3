package file

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

// hash returns the hashes of a file's first bytes, for each of some rising lengths.
func hash(ctx context.Context, path string, lengths ...int64) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const step = 64 << 20
	hasher, buffer := xxh3.New(), make([]byte, min(lengths[len(lengths)-1]+1, 256<<10))
	hashes, done := make([]string, len(lengths)), int64(0)
	for i, length := range lengths {
		for ; done < length && ctx.Err() == nil; done = min(done+step, length) {
			if _, err := io.CopyBuffer(hasher, io.LimitReader(file, min(step, length-done)), buffer); err != nil {
				return nil, err
			}
		}
		hashes[i] = fmt.Sprintf("%x", hasher.Sum128().Bytes())
	}
	return hashes, ctx.Err()
}
