// Package filestamp tells, without opening a file, that it has not changed.
package filestamp

import (
	"io/fs"
	"time"
)

// grain is the coarsest step of a file system's clock, which is FAT's.
const grain = 2 * time.Second

// Stamp is what the file system says of a file. A program can set the time of
// modification back, but not that of the last change.
type Stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed,omitempty"` // 0 where it is unknown or too fresh
	Inode    uint64 `json:"inode,omitempty"`
}

// Of stamps a file.
func Of(info fs.FileInfo) Stamp {
	s := Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	// A file this fresh can be written again within the same tick of the clock.
	if changed, inode := identity(info); time.Since(time.Unix(0, changed)) > grain {
		s.Changed, s.Inode = changed, inode
	}
	return s
}

// Proves reports whether a file with the later stamp is certainly unchanged.
func (s Stamp) Proves(later Stamp) bool { return s.Changed != 0 && s == later }
