package rocketmq

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The codes of answers that need their own handling.
const (
	codeBusy           = 2
	codeIllegalMessage = 13
	codeNoPermission   = 16
	codeNoTopic        = 17
	codeNothingNew     = 19
	codePullAgain      = 20
	codeOffsetMoved    = 21
	codeNoGroup        = 26
	codeNotOnline      = 206
	codeFlowControl    = 215
)

// The kinds of refusal. Test for them with errors.Is.
var (
	ErrLogin    = errors.New("the login was refused")
	ErrDenied   = errors.New("the user lacks a right")
	ErrNoTopic  = errors.New("the topic does not exist")
	ErrTooLarge = errors.New("the message is too large")
	// ErrBusy says that nothing was done, and that the request may be repeated.
	ErrBusy = errors.New("the broker is busy")
	// ErrOutOfRange says that a queue no longer has the offset, or never had it.
	ErrOutOfRange = errors.New("the queue does not have the offset")
)

// RefusalError is an answer other than success.
type RefusalError struct {
	Code   int
	Remark string
	// Needs names the right that the request needs, such as "Pub on topic orders".
	Needs string
}

var (
	// javaTrace is the stack frame that a server appends to an exception's text.
	javaTrace = regexp.MustCompile(`(?s),? *[\w.$/<>]+\(\w+\.java:.*|\s+(See|For more information).*`)
	// Release 4.9 answers all faults of access with code 1, and release 5 with code 16. Only the remark tells them apart.
	loginRemark  = regexp.MustCompile(`(?i)signature|No acl config|No accessKey|is not found|not found\.|is disabled|username cannot|authenticat`)
	deniedRemark = regexp.MustCompile(`(?i)AclException|has no permission|authoriz`)
)

func (r *request) refusal(answer response) error {
	if answer.Code == 0 {
		return nil
	}
	needs := cmp.Or(r.right, "Get") + " on " + cmp.Or(r.subject, "the cluster")
	return &RefusalError{answer.Code, javaTrace.ReplaceAllString(answer.Remark, ""), needs}
}

func (e *RefusalError) Error() string { return fmt.Sprintf("code %d: %s", e.Code, e.Remark) }

// Unwrap gives the kind of the refusal, or nil.
func (e *RefusalError) Unwrap() error {
	isAccess := e.Code == codeNoPermission || strings.Contains(e.Remark, "AclException")
	switch {
	case isAccess && loginRemark.MatchString(e.Remark):
		return ErrLogin
	case isAccess && deniedRemark.MatchString(e.Remark):
		return ErrDenied
	case e.Code == codeNoTopic:
		return ErrNoTopic
	case e.Code == codeBusy || e.Code == codeFlowControl:
		return ErrBusy
	case e.Code == codeOffsetMoved:
		return ErrOutOfRange
	case e.Code == codeIllegalMessage || strings.Contains(e.Remark, "size exceeded"):
		return ErrTooLarge
	}
	return nil
}

func hasCode(err error, code int) bool {
	refusal, refused := errors.AsType[*RefusalError](err)
	return refused && refusal.Code == code
}
