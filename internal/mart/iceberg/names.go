package iceberg

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/schema"
	"tidemark/internal/sqltext"
)

// storedColumn names a column for Trino, which would put a letter such as İ in another lower case than the files have.
func storedColumn(alias string, c schema.Column) string {
	return sqltext.Column(alias, strings.ToLower(c.Name))
}

func storedColumns(columns schema.Columns) string {
	return sqltext.List(columns, func(c schema.Column) string { return storedColumn("", c) })
}

// checkName refuses a name that Trino would give to a table, and then never find it by.
func checkName(table mart.Table) error {
	if strings.Contains(publicName(table), "$") {
		return fmt.Errorf("the name %q has a $, which Trino keeps for its metadata tables; choose another", table.Object)
	}
	return nil
}

// trinosColumns are hidden in each Iceberg table. One that has its own of such a name cannot be read.
var trinosColumns = []string{"$path", "$file_modified_time", "$partition"}

func checkColumnNames(columns schema.Columns) error {
	for _, c := range columns {
		if slices.Contains(trinosColumns, strings.ToLower(c.Name)) {
			return fmt.Errorf("the column %q has a name that Trino keeps for itself; rename it or leave it out", c.Name)
		}
	}
	return nil
}
