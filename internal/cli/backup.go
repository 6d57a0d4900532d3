package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/project"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup PATH",
		Short: "Write a consistent copy of the mart, as a new file or as a dated one in a folder",
		Args:  cobra.ExactArgs(1),
		RunE: a.inSession(func(s *session, args []string) error {
			if args[0] == "" { // as from a variable that is not set
				return project.Problemf("the path is empty; name a new file or a folder")
			}
			path, err := filepath.Abs(args[0]) // a server has a working folder of its own
			if err != nil {
				return err
			}
			if os.IsPathSeparator(args[0][len(args[0])-1]) {
				path += string(filepath.Separator)
			}
			result, err := do(s, engine.BackupOp, engine.BackupRequest{Path: path})
			if err != nil {
				return err
			}
			return report(a, result, func(p *page) { p.linef("wrote %s", result.Path) })
		}),
	}
}
