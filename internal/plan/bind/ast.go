package bind

import "encoding/json"

// ast is any node of DuckDB's unresolved syntax tree, as json_serialize_sql writes it.
type ast struct {
	Class string `json:"class"`
	Type  string `json:"type"`
	Alias string `json:"alias"`

	// Queries.
	Modifiers []*ast `json:"modifiers"`
	CTEs      struct {
		Map []struct {
			Key   string
			Value struct {
				Aliases []string
				Query   *ast `json:"query_node"`
			}
		}
	} `json:"cte_map"`
	Select    []*ast          `json:"select_list"`
	From      *ast            `json:"from_table"`
	Where     *ast            `json:"where_clause"`
	Groups    []*ast          `json:"group_expressions"`
	GroupSets [][]int         `json:"group_sets"`
	Handling  string          `json:"aggregate_handling"`
	Having    *ast            `json:"having"`
	Qualify   *ast            `json:"qualify"`
	Sample    json.RawMessage `json:"sample"`
	SetOp     string          `json:"setop_type"`
	SetOpAll  bool            `json:"setop_all"`

	// Modifiers.
	DistinctOn []*ast  `json:"distinct_on_targets"`
	Orders     []order `json:"orders"`
	Limit      *ast    `json:"limit"`
	Offset     *ast    `json:"offset"`
	LimitType  string  `json:"limit_type"`

	// Items of FROM.
	Table         string              `json:"table_name"`
	Schema        string              `json:"schema_name"`
	At            json.RawMessage     `json:"at_clause"`
	ColumnAliases []string            `json:"column_name_alias"`
	Subquery      struct{ Node *ast } `json:"subquery"`
	JoinType      string              `json:"join_type"`
	RefType       string              `json:"ref_type"`
	Condition     *ast                `json:"condition"`
	Using         []string            `json:"using_columns"`
	Values        [][]*ast            `json:"values"`
	Function      *ast                `json:"function"`
	Ordinality    string              `json:"with_ordinality"`

	// Expressions.
	Left     *ast     `json:"left"`
	Right    *ast     `json:"right"`
	Child    *ast     `json:"child"`
	Children []*ast   `json:"children"`
	Names    []string `json:"column_names"`
	Literal  struct {
		Kind, Text string
	} `json:"literal"`
	TryCast  bool   `json:"try_cast"`
	CastType *ast   `json:"type_expr"`
	TypeName string `json:"type_name"`
	Input    *ast   `json:"input"`
	Lower    *ast   `json:"lower"`
	Upper    *ast   `json:"upper"`
	Checks   []struct {
		When *ast `json:"when_expr"`
		Then *ast `json:"then_expr"`
	} `json:"case_checks"`
	Else         *ast   `json:"else_expr"`
	SubqueryType string `json:"subquery_type"`
	Comparison   string `json:"comparison_type"`
	LambdaParams *ast   `json:"lhs"`
	Expr         *ast   `json:"expr"`
	Syntax       string `json:"syntax_type"`

	// Calls.
	Name      string `json:"function_name"`
	Receiver  string `json:"schema"`
	Catalog   string `json:"catalog"`
	Arguments []struct {
		Name       string
		Expression *ast
	} `json:"arguments"`
	Distinct    bool                     `json:"distinct"`
	Filter      *ast                     `json:"filter"`
	OrderBys    struct{ Orders []order } `json:"order_bys"`
	ExportState bool                     `json:"export_state"`

	// Window calls.
	Partitions   []*ast  `json:"partitions"`
	ArgOrders    []order `json:"arg_orders"`
	WindowFilter *ast    `json:"filter_expr"`
	IgnoreNulls  bool    `json:"ignore_nulls"`
	Start        string  `json:"start"`
	End          string  `json:"end"`
	StartExpr    *ast    `json:"start_expr"`
	EndExpr      *ast    `json:"end_expr"`
	Exclusion    string  `json:"exclude_clause"`

	// Stars.
	Relation         string            `json:"relation_name"`
	ByColumns        bool              `json:"columns"`
	Exclude          []string          `json:"exclude_list"`
	QualifiedExclude []qualifiedColumn `json:"qualified_exclude_list"`
	Replace          []struct {
		Key   string
		Value *ast
	} `json:"replace_list"`
	Rename []struct {
		Key   qualifiedColumn
		Value string
	} `json:"rename_list"`
}

type order struct {
	Type       string
	NullOrder  string `json:"null_order"`
	Expression *ast
}

type qualifiedColumn struct{ Table, Column string }
