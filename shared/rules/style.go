package rules

import (
	"strings"

	"binrelay/shared/change"
)

// Style is how topics write the names of databases and tables. Unset, it is Dotted.
type Style string

// The values of topics.style.
const (
	// Dotted keeps names as they are: Shop.Orders.
	Dotted Style = "dotted"
	// CanalStyle is that of Canal since 1.1.5: shop_orders.
	CanalStyle Style = "canal"
	// AutoStyle is CanalStyle if the first tables find a topic in that style, and otherwise Dotted.
	AutoStyle Style = "auto"
)

// Choices lists the values that a configuration may give.
func (Style) Choices() []string {
	return []string{string(Dotted), string(CanalStyle), string(AutoStyle)}
}

func (s Style) template(topic string) string {
	return s.dots(rowField.ReplaceAllLiteralString(topic, branchField))
}

func (s Style) dots(topic string) string {
	if s == CanalStyle {
		return strings.ReplaceAll(topic, ".", "_")
	}
	return topic
}

func (s Style) name(name change.TableName) change.TableName {
	if s == CanalStyle {
		return lowered(change.TableName{Database: s.dots(name.Database), Table: s.dots(name.Table), Branch: name.Branch})
	}
	return name
}

func lowered(name change.TableName) change.TableName {
	return change.TableName{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table), Branch: name.Branch}
}

// Styled settles AutoStyle: by what the pins record, or before there are any by the topics that exist.
func (t Topics) Styled(pins map[change.TableName]change.Pin, tables []change.Table, exists func(topic string) bool) Topics {
	if t.Style != AutoStyle {
		return t
	}
	dotted, canal := t, t
	dotted.Style, canal.Style = Dotted, CanalStyle
	recorded := map[Style]bool{}
	for _, pin := range pins {
		recorded[Style(pin.Style)] = true
	}
	switch {
	case recorded[CanalStyle]:
		return canal
	case recorded[Dotted]:
		return dotted
	}
	for _, table := range tables {
		topic := canal.For(table.Name).TopicNames(table.Name).Plain
		if exists(topic) && topic != dotted.For(table.Name).TopicNames(table.Name).Plain {
			return canal
		}
	}
	return dotted
}
