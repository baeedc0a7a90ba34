package change

// Kind says what a change did.
type Kind uint8

// The kinds of change: first those of a row, then those of DDL. Their numbers are sent to the functions, so add new ones at the end.
const (
	Insert Kind = iota + 1
	Update
	Delete
	CreateTable
	AlterTable
	DropTable
	TruncateTable
	RenameTable
	CreateIndex
	DropIndex
	DropDatabase
)

// IsDDL reports whether the change is a statement. A kind that is added later is none, unless it is included here.
func (k Kind) IsDDL() bool { return CreateTable <= k && k <= DropDatabase }
