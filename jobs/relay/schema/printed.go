package schema

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"binrelay/jobs/relay/schema/scan"
)

// For a CREATE TABLE that selects, copies a temporary table or gains a generated
// key, the server logs what SHOW CREATE TABLE would print. Only the layout tells
// such text from a client's, and the status variables are still the client's.
var (
	printedCreate = regexp.MustCompile("^CREATE (?:OR REPLACE )?TABLE (?:IF NOT EXISTS )?[`\"].* \\(\n" +
		"(?:  [`\"].*[`\"] [a-z].*\n)+(?:  [A-Z].*\n)*\\)")
	printedDefault = regexp.MustCompile(` DEFAULT '(?:[^']|'')*'`)
)

// asPrinted corrects a syntax for text that has the server's layout. Such text
// has backslash escapes in any mode, and is UTF-8 but for binary defaults.
func asPrinted(text []byte, syntax scan.Syntax) scan.Syntax {
	if utf8.Valid(printedDefault.ReplaceAll(text, nil)) {
		syntax.Charset, syntax.ConnectionCharset = "utf8mb4", "utf8mb4"
		syntax.Mode &^= scan.NoBackslashEscapes
	}
	return syntax
}

// hidesTableOptions tells the modes in which the server prints no table options,
// so that a table without a character set need not have its database's.
func hidesTableOptions(mode scan.Mode) bool {
	return mode.Has(scan.ANSI | scan.PostgreSQL | scan.Oracle | scan.MSSQL | scan.DB2 | scan.MaxDB |
		scan.NoTableOptions | scan.MySQL323 | scan.MySQL40)
}

// mayCopyTemporary tells printed text that may stand for LIKE a temporary table. That always
// names the engine. For a SELECT only the client's options are printed, and most servers log BEGIN.
func mayCopyTemporary(q Query) bool {
	return q.ThreadSpecific && !q.InTransaction && bytes.Contains(q.Text, []byte("\n) ENGINE="))
}
