//go:build !linux && !darwin

package filestamp

import "io/fs"

// identity is unknown here, so files are always compared by their hashes.
func identity(fs.FileInfo) (changed int64, inode uint64) { return 0, 0 }
