package status

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"binrelay/jobs/audit"
)

//go:embed page.css
var style string

// document is the whole page. The library escapes every text and attribute, so only the style is written raw.
func (v pageView) document() g.Node {
	title := []string{"binrelay"}
	for _, p := range v.Pipelines {
		title = append(title, fmt.Sprintf("%s %s", p.Pipeline, p.State))
	}
	filter := h.Input(h.Type("search"), h.Name("filter"), h.Value(v.Filter), h.Placeholder("Topic or table"), h.Aria("label", "Filter by topic or table"))
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(g.Attr("http-equiv", "refresh"), h.Content("15")),
			h.Link(h.Rel("icon"), h.Href("data:,")),
			h.TitleEl(g.Text(strings.Join(title, " · "))),
			h.StyleEl(g.Raw(style)),
		),
		h.Body(
			h.Header(h.H1(g.Text("binrelay")), h.Span(dim, g.Text(v.Time+" UTC")), h.Form(filter)),
			h.Main(g.Map(v.Pipelines, pipelineView.section)),
		),
	))
}

// The classes of page.css that many elements have.
var dim, named, figure = h.Class("dim"), h.Class("name"), h.Class("figure")

func (v pipelineView) section() g.Node {
	return h.Section(h.Class(v.Tone),
		h.H2(g.Text(v.Pipeline+" "), h.Span(h.Class("state"), g.Text(string(v.State)))),
		h.P(dim, g.Textf("This process, %s: %s", v.Self.Name, v.Self.State), g.If(v.Self.Error != "", g.Text("; "+v.Self.Error))),
		h.Dl(g.Map(v.Lines, func(line Line) g.Node { return g.Group{h.Dt(g.Text(line.Label)), h.Dd(stacked(line.Texts))} })),
		g.Iff(len(v.Findings) > 0, v.findings),
		h.H3(g.Text("Topics")),
		v.topics(),
	)
}

func (v pipelineView) findings() g.Node {
	return g.Group{
		h.H3(g.Text("Findings")),
		scrolling(
			h.Tr(h.Th(g.Text("Topic")), h.Th(g.Text("Kind")), h.Th(g.Text("Next step")), h.Th(g.Text("Detail"))),
			g.Map(v.Findings, func(f audit.Finding) g.Node {
				return h.Tr(h.Td(named, g.Text(f.Topic)), h.Td(g.Text(string(f.Kind))), h.Td(g.Text(string(f.Action))), h.Td(g.Text(f.Detail)))
			}),
		),
		g.If(v.MoreFindings > 0, h.P(dim, g.Textf("And %d more; binrelay audit lists all.", v.MoreFindings))),
	}
}

func (v pipelineView) topics() g.Node {
	switch {
	case len(v.Rows) > 0:
		return g.Group{
			scrolling(
				h.Tr(h.Th(g.Text("Topic")), h.Th(g.Text("Tables")), h.Th(figure, g.Text("Offsets")),
					h.Th(figure, g.Text("Partitions")), h.Th(g.Text("Spread")), h.Th(figure, g.Text("Fullest"))),
				g.Map(v.Rows, topicView.row),
			),
			g.If(v.MoreTopics > 0, h.P(dim, g.Textf("And %d more, which hold no more than these. The filter finds them.", v.MoreTopics))),
		}
	case len(v.Topics) > 0:
		return h.P(dim, g.Text("None matches the filter."))
	case len(v.Problems) > 0:
		return h.P(dim, g.Text("Unknown."))
	}
	return h.P(dim, g.Text("None yet."))
}

func (v topicView) row() g.Node {
	names := g.Group{
		h.Td(named, g.Text(v.Name)),
		h.Td(named, stacked(v.Tables), g.If(v.MoreTables > 0, h.Div(dim, g.Textf("and %d more", v.MoreTables)))),
	}
	if len(v.Offsets) == 0 {
		return h.Tr(names, h.Td(h.ColSpan("4"), dim, g.Text("missing, or a partition does not answer")))
	}
	counts := g.Group{h.Td(figure, g.Text(formatNumber(float64(v.Total())))), h.Td(figure, g.Textf("%d", len(v.Offsets)))}
	if len(v.Bars) == 0 {
		return h.Tr(names, counts, h.Td(h.ColSpan("2"), dim, g.Text("empty")))
	}
	spread := h.SVG(g.Attr("viewBox", fmt.Sprintf("0 0 %d %d", len(v.Bars), chartHeight)), g.Attr("preserveAspectRatio", "none"),
		h.Role("img"), h.Aria("label", "Offsets by partition"), g.Map(v.Bars, bar.rect))
	return h.Tr(names, counts, h.Td(spread), h.Td(figure, g.Textf("%d%%", v.Busiest)))
}

func (b bar) rect() g.Node {
	return g.El("rect", g.Attr("x", strconv.Itoa(b.X)), g.Attr("y", strconv.Itoa(b.Y)), h.Width(".85"), h.Height(strconv.Itoa(b.Height)))
}

func stacked(texts []string) g.Node {
	return g.Map(texts, func(text string) g.Node { return h.Div(g.Text(text)) })
}

func scrolling(rows ...g.Node) g.Node { return h.Div(h.Class("scroll"), h.Table(rows...)) }
