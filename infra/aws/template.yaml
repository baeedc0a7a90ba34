# make dist LAMBDA_CONFIG=binrelay.yaml && sam deploy --guided -t infra/aws/template.yaml
# The relay runs elsewhere, with the outputs RouteURL and DDLURL as its URLs and functions.max_body: 4MB.
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: The route and ddl functions of one binrelay pipeline, and its scheduled audit

Parameters:
  Name:
    Type: String
    Description: The pipeline's name, as at the relay
  KafkaBrokers:
    Type: String
    Description: host:port, with commas between several
  Token:
    Type: String
    Description: The relay's functions.token
    NoEcho: true
    MinLength: 32
  MySQLAddress:
    Type: String
    Description: host:port, for the audit
  MySQLUser:
    Type: String
  MySQLPassword:
    Type: String
    NoEcho: true
  RedisURL:
    Type: String
    Description: For the audit
    NoEcho: true
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Subnets from which Kafka, MySQL and Redis can be reached
  SecurityGroups:
    Type: List<AWS::EC2::SecurityGroup::Id>
  URLAuth:
    Type: String
    Description: AWS_IAM lets only signed calls reach the functions, and needs functions.aws_iam at the relay. NONE leaves the URLs public
    AllowedValues: [AWS_IAM, NONE]
    Default: NONE

Conditions:
  Public: {Fn::Equals: [{Ref: URLAuth}, NONE]}

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [x86_64] # arm64 with LAMBDA_ARCH=arm64
    MemorySize: 512
    VpcConfig:
      SubnetIds: {Ref: Subnets}
      SecurityGroupIds: {Ref: SecurityGroups}
    Environment:
      Variables:
        BINRELAY_NAME: {Ref: Name}
        BINRELAY_KAFKA_BROKERS: {Ref: KafkaBrokers}
        BINRELAY_FUNCTIONS_TOKEN: {Ref: Token}
        BINRELAY_FUNCTIONS_MAX_BODY: 4MB

Resources:
  Route:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/lambda-route.zip
      MemorySize: 1769 # one whole core
      Timeout: 30
      # One warm instance: a second would be safe, but the two would fence each other.
      # Lambda then takes 10 calls a second, and the relay slows to that at the first 429.
      ReservedConcurrentExecutions: 1
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 1}
      FunctionUrlConfig: {AuthType: {Ref: URLAuth}} # either way the function checks the token

  DDL:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/lambda-ddl.zip
      Timeout: 305
      FunctionUrlConfig: {AuthType: {Ref: URLAuth}}

  Audit:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/lambda-audit.zip
      Timeout: 900
      ReservedConcurrentExecutions: 1
      Environment:
        Variables:
          BINRELAY_MYSQL_ADDRESS: {Ref: MySQLAddress}
          BINRELAY_MYSQL_USER: {Ref: MySQLUser}
          BINRELAY_MYSQL_PASSWORD: {Ref: MySQLPassword}
          BINRELAY_REDIS_URL: {Ref: RedisURL}
      Events:
        Hourly:
          Type: Schedule
          Properties: {Schedule: rate(1 hour)}

  # SAM makes these only for a literal AuthType. They have its names, so an update of an older stack keeps them.
  RouteUrlPublicPermissions:
    Type: AWS::Lambda::Permission
    Condition: Public
    Properties: {FunctionName: {Ref: RouteAliaslive}, Action: "lambda:InvokeFunctionUrl", Principal: "*", FunctionUrlAuthType: NONE}
  RouteURLInvokeAllowPublicAccess:
    Type: AWS::Lambda::Permission
    Condition: Public
    Properties: {FunctionName: {Ref: RouteAliaslive}, Action: "lambda:InvokeFunction", Principal: "*", InvokedViaFunctionUrl: true}
  DDLUrlPublicPermissions:
    Type: AWS::Lambda::Permission
    Condition: Public
    Properties: {FunctionName: {Ref: DDL}, Action: "lambda:InvokeFunctionUrl", Principal: "*", FunctionUrlAuthType: NONE}
  DDLURLInvokeAllowPublicAccess:
    Type: AWS::Lambda::Permission
    Condition: Public
    Properties: {FunctionName: {Ref: DDL}, Action: "lambda:InvokeFunction", Principal: "*", InvokedViaFunctionUrl: true}

Outputs:
  RouteURL:
    Description: The relay's functions.route_url
    Value: {Fn::Sub: "${RouteUrl.FunctionUrl}route"}
  DDLURL:
    Description: The relay's functions.ddl_url
    Value: {Fn::Sub: "${DDLUrl.FunctionUrl}ddl"}
  FunctionARNs:
    Description: What the relay's AWS identity must be allowed to invoke under AWS_IAM
    Value: {Fn::Sub: "${RouteAliaslive},${DDL.Arn}"}
