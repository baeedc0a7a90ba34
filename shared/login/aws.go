package login

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"

	"binrelay/shared/config"
	"binrelay/shared/fault"
)

const (
	// sessionName is fixed, since a broker refuses a new login under another name on the same connection.
	sessionName = "binrelay"
	// noRegion makes the SDK ask STS at its global address.
	noRegion = "aws-global"
)

// AWS is an identity from the SDK's usual sources, whose keys it renews. It is safe for concurrent use.
type AWS struct {
	credentials aws.CredentialsProvider
	region      string
}

// NewAWS reads the environment and AWS's files. The profile, and the role to assume, may be empty.
func NewAWS(profile, role string) (AWS, error) {
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * time.Minute }
	named := func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = cmp.Or(o.RoleSessionName, sessionName) }
	loaded, err := awsconfig.LoadDefaultConfig(context.Background(),
		awsconfig.WithSharedConfigProfile(profile), awsconfig.WithDefaultRegion(noRegion), awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithCredentialsCacheOptions(renewEarly), awsconfig.WithAssumeRoleCredentialOptions(named),
		awsconfig.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, sessionName)
		}))
	if err != nil {
		return AWS{}, fmt.Errorf("read the AWS settings: %w; check the profile and the AWS_ variables", err)
	}
	if role != "" {
		loaded.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), role, named), renewEarly)
	}
	return AWS{loaded.Credentials, loaded.Region}, nil
}

func (a AWS) keys(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout) // the SDK may ask one source for keys with which to ask another
	defer cancel()
	keys, err := a.credentials.Retrieve(ctx)
	if errors.As(err, new(*processcreds.ProviderError)) { // that error quotes what the program printed
		return keys, errors.New("the AWS profile's credential_process failed, or printed no valid keys; run it by hand")
	}
	if err != nil {
		return keys, fmt.Errorf("found no AWS credentials: %s; run binrelay under a role, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err.Error())
	}
	return keys, nil
}

var functionURL = regexp.MustCompile(`\.lambda-url\.([a-z0-9-]+)\.`)

// SignForLambda signs a call to a function URL, with the headers that it has now, in the header Authorization.
func (a AWS) SignForLambda(request *http.Request, body []byte) error {
	region := a.region
	if match := functionURL.FindStringSubmatch(request.URL.Hostname()); match != nil {
		region = match[1]
	}
	if region == noRegion {
		return fault.Permanentf("the URL's host names no AWS region; give the function URL itself, or set AWS_REGION")
	}
	keys, err := a.keys(request.Context())
	if err != nil {
		return err
	}
	digest := sha256.Sum256(body)
	return v4.NewSigner().SignHTTP(request.Context(), keys, request, hex.EncodeToString(digest[:]), "lambda", region, time.Now())
}

// mskLogin is a login to Amazon MSK.
type mskLogin struct{ AWS }

func (mskLogin) Name() string { return string(config.AWSIAM) }

func (l mskLogin) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	keys, err := l.keys(ctx)
	if err != nil {
		return nil, nil, err
	}
	auth := msk.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "binrelay"}
	session, first, err := auth.AsManagedStreamingIAMMechanism().Authenticate(ctx, broker)
	if err != nil {
		return nil, nil, fault.Permanentf("log in with AWS_MSK_IAM: %w; set AWS_REGION", err)
	}
	return session, first, nil
}
