package bind

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/plan/tree"
	"tidemark/internal/sqltext"
)

var comparisons = map[string]string{
	"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "<>", "COMPARE_LESSTHAN": "<", "COMPARE_GREATERTHAN": ">",
	"COMPARE_LESSTHANOREQUALTO": "<=", "COMPARE_GREATERTHANOREQUALTO": ">=",
	"COMPARE_DISTINCT_FROM": "IS DISTINCT FROM", "COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
}

// operators take a fixed number of arguments.
var operators = map[string]string{
	"OPERATOR_NOT": "(NOT ?)", "OPERATOR_IS_NULL": "(? IS NULL)", "OPERATOR_IS_NOT_NULL": "(? IS NOT NULL)",
	"OPERATOR_TRY": "TRY(?)", "ARRAY_EXTRACT": "(?)[?]", "STRUCT_EXTRACT": "struct_extract(?, ?)",
}

func (b *binder) exprs(list []*ast, at place) []*tree.Expr {
	return tree.Map(list, func(a *ast) *tree.Expr { return b.expr(a, at) })
}

func (b *binder) expr(a *ast, at place) *tree.Expr {
	switch a.Class {
	case "COLUMN_REF":
		return b.name(a.Names, at)
	case "CONSTANT":
		return tree.Raw(literal(a))
	case "CAST":
		keyword := "CAST("
		if a.TryCast {
			keyword = "TRY_CAST("
		}
		return tree.Joined(keyword, b.exprs([]*ast{a.Child}, at), "", " AS "+typeName(a.CastType)+")")
	case "COMPARISON":
		e := tree.Joined("(", b.exprs([]*ast{a.Left, a.Right}, at), " "+comparison(a.Type)+" ", ")")
		e.Op = comparison(a.Type)
		return e
	case "CONJUNCTION":
		word := strings.TrimPrefix(a.Type, "CONJUNCTION_")
		e := tree.Joined("(", b.exprs(a.Children, at), " "+word+" ", ")")
		e.Op = word
		return e
	case "BETWEEN":
		return tree.Format("(? BETWEEN ? AND ?)", b.exprs([]*ast{a.Input, a.Lower, a.Upper}, at)...)
	case "CASE":
		var parts []*ast
		for _, check := range a.Checks {
			parts = append(parts, check.When, check.Then)
		}
		return tree.Format("CASE"+strings.Repeat(" WHEN ? THEN ?", len(a.Checks))+" ELSE ? END", b.exprs(append(parts, a.Else), at)...)
	case "OPERATOR":
		return b.operator(a, at)
	case "LAMBDA":
		return b.lambda(a, at)
	case "FUNCTION":
		return b.call(a, at)
	case "WINDOW":
		return b.windowCall(a, at)
	case "SUBQUERY":
		return b.subquery(a, at)
	case "STAR":
		decline("* or COLUMNS within an expression")
	}
	decline("a %s expression", describe(a.Class))
	return nil
}

func comparison(kind string) string {
	if comparisons[kind] == "" {
		decline("the comparison %s", describe(kind))
	}
	return comparisons[kind]
}

func literal(a *ast) string {
	switch text := a.Literal.Text; a.Literal.Kind {
	case "STRING":
		return sqltext.String(text)
	case "NULL_LITERAL":
		return "NULL"
	case "INTEGER", "NUMERIC", "BOOLEAN":
		if strings.HasPrefix(text, "-") {
			return "(" + text + ")"
		}
		return text
	}
	decline("a %s literal", describe(a.Literal.Kind))
	return ""
}

var plainTypeName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_ ]*$`)

func typeName(a *ast) string {
	switch {
	case a == nil || !plainTypeName.MatchString(a.TypeName):
	case strings.EqualFold(a.TypeName, "list") && len(a.Children) == 1:
		return typeName(a.Children[0]) + "[]"
	case len(a.Children) == 0:
		return a.TypeName
	case !slices.ContainsFunc(a.Children, func(child *ast) bool { return child.Class != "CONSTANT" }):
		return a.TypeName + "(" + sqltext.List(a.Children, literal) + ")"
	}
	decline("a cast to a struct, map or array")
	return ""
}

func (b *binder) operator(a *ast, at place) *tree.Expr {
	if a.Type == "ARRAY_SLICE" && len(a.Children) == 3 {
		// The parser puts an empty list for a bound that is left out.
		bounds := tree.Map(a.Children, func(child *ast) *tree.Expr {
			if child.Name == "list_value" && len(child.Arguments) == 0 {
				return tree.Raw("")
			}
			return b.expr(child, at)
		})
		return tree.Format("(?)[?:?]", bounds...)
	}
	args := b.exprs(a.Children, at)
	switch format := operators[a.Type]; {
	case format != "" && strings.Count(format, "?") == len(args):
		return tree.Format(format, args...)
	case a.Type == "OPERATOR_COALESCE":
		return tree.Joined("coalesce(", args, ", ", ")")
	case a.Type == "ARRAY_CONSTRUCTOR":
		return tree.Joined("[", args, ", ", "]")
	case a.Type == "COMPARE_IN":
		return tree.Format("(? IN ?)", args[0], tree.Joined("(", args[1:], ", ", ")"))
	case a.Type == "COMPARE_NOT_IN":
		return tree.Format("(? NOT IN ?)", args[0], tree.Joined("(", args[1:], ", ", ")"))
	}
	decline("the operator %s", describe(a.Type))
	return nil
}

func (b *binder) lambda(a *ast, at place) *tree.Expr {
	if a.Syntax != "LAMBDA_KEYWORD" { // the arrow of JSON
		return tree.Format("(? -> ?)", b.exprs([]*ast{a.LambdaParams, a.Expr}, at)...)
	}
	params := []*ast{a.LambdaParams}
	if a.LambdaParams.Class == "FUNCTION" {
		params = arguments(a.LambdaParams)
	}
	outer := at.params
	at.params = map[string]tree.Col{}
	maps.Copy(at.params, outer)
	list := sqltext.List(params, func(param *ast) string {
		if len(param.Names) != 1 || at.column(param.Names) != nil {
			decline("a lambda whose parameter is named like a column")
		}
		at.params[strings.ToLower(param.Names[0])] = b.names.Fresh(param.Names[0])
		return string(at.params[strings.ToLower(param.Names[0])])
	})
	return tree.Joined("lambda "+list+": ", b.exprs([]*ast{a.Expr}, at), "", "")
}

func (b *binder) subquery(a *ast, at place) *tree.Expr {
	bound := b.query(a.Subquery.Node, environment{outer: at.scope, ctes: at.ctes})
	e := &tree.Expr{Text: []string{"("}, Subquery: bound.Node, Out: bound.Out}
	switch a.SubqueryType {
	case "SCALAR":
	case "EXISTS":
		e.Text, e.Out = []string{"(EXISTS "}, nil
	case "ANY":
		compared := []*ast{a.Child}
		if len(bound.Out) > 1 && a.Child.Name == "row" {
			compared = arguments(a.Child)
		}
		test := " " + comparison(a.Comparison) + " ANY "
		if a.Comparison == "COMPARE_EQUAL" && len(compared) == len(bound.Out) {
			e.Op, test = tree.OpIn, " IN "
		}
		left := tree.Joined("((", b.exprs(compared, at), ", ", ")"+test)
		e.Text, e.Args = left.Text, left.Args
	default:
		decline("a subquery of the kind %s", a.SubqueryType)
	}
	return e
}
