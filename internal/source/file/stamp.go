package file

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/zeebo/xxh3"
)

// stampGrain is the coarsest step of a file system's clock, which is FAT's.
const stampGrain = 2 * time.Second

// stamp is what the file system says of a file. A program can set the time of
// modification back, but not that of the last change.
type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed,omitempty"` // 0 where it is unknown or too fresh
	Inode    uint64 `json:"inode,omitempty"`
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	// A file this fresh can be written again within the same tick of the clock.
	if changed, inode := identity(info); time.Since(time.Unix(0, changed)) > stampGrain {
		s.Changed, s.Inode = changed, inode
	}
	return s
}

// proves reports whether a file with the later stamp is certainly unchanged.
func (s stamp) proves(later stamp) bool { return s.Changed != 0 && s == later }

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
