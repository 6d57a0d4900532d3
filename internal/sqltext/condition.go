package sqltext

import "strings"

// And joins the conditions that are not empty.
func And(conditions ...string) string {
	var all []string
	for _, condition := range conditions {
		if condition != "" {
			all = append(all, Enclosed(condition))
		}
	}
	return strings.Join(all, " AND ")
}

// Where is a WHERE clause, if there is any condition.
func Where(conditions ...string) string {
	if all := And(conditions...); all != "" {
		return " WHERE " + all
	}
	return ""
}

// Enclosed puts brackets around a user's SQL, which may end in a comment.
func Enclosed(sql string) string {
	if strings.Contains(sql, "--") || strings.Contains(sql, "#") {
		sql += "\n"
	}
	return "(" + sql + ")"
}
