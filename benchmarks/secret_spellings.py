"""Everyday spellings of secrets, and generators of made-up values to put in them.

A spelling is a kind of value and a text in which ``§`` stands for the value. No value is written
here, so that no scanner takes this file for a leak.
"""

import base64
import random
import string
from collections.abc import Callable

_ALPHANUMERIC = string.ascii_letters + string.digits
_WORDS = [
    "amber",
    "falcon",
    "river",
    "maple",
    "tiger",
    "cobalt",
    "winter",
    "harbor",
    "pepper",
    "walnut",
    "meadow",
    "copper",
]


def values(dice: random.Random) -> dict[str, Callable[[], str]]:
    """A generator for each kind of value."""

    def run(length: int, alphabet: str = _ALPHANUMERIC) -> str:
        return "".join(dice.choices(alphabet, k=length))

    def hexadecimal(length: int) -> str:
        return run(length, "0123456789abcdef")

    def encoded(content: bytes) -> str:
        return base64.b64encode(content).decode()

    def word() -> str:
        return dice.choice(_WORDS)

    def password() -> str:
        number, mark = dice.randrange(10, 9999), dice.choice("!#%*@")
        return dice.choice(
            [
                f"{word().title()}{number}{mark}",
                f"{word()}-{word()}-{number}",
                f"{word().title()}{mark}{word()}{number}",
                (word().title() + word()).replace("e", "3").replace("a", "4") + "7x",
                f"{run(6)}{number}{run(6)}",
            ]
        )

    def pem() -> str:
        lines = [encoded(dice.randbytes(48)) for _ in range(5)]
        return "\n".join([*lines, encoded(dice.randbytes(10))])

    def jwt() -> str:
        parts = (b'{"alg":"HS256"}', b'{"sub":"%d"}' % dice.randrange(10**9), dice.randbytes(32))
        return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)

    upper = string.ascii_uppercase
    return {
        "password": password,
        "letters": lambda: word() + word(),
        "phrase": lambda: " ".join(dice.sample(_WORDS, 4)),
        "slashed": lambda: f"{run(5)}/{run(4)}7{run(3)}",
        "token": lambda: run(dice.choice([24, 32, 40])),
        "hex": lambda: hexadecimal(dice.choice([32, 40, 64])),
        "uuid": lambda: "-".join(map(hexadecimal, (8, 4, 4, 4, 12))),
        "base64": lambda: encoded(dice.randbytes(dice.choice([30, 32, 64]))),
        "basic": lambda: encoded(f"{word()}:{password()}".encode()),
        "pem": pem,
        "jwt": jwt,
        "slack": lambda: f"T{run(8, upper)}/B{run(10, upper)}/{run(24)}",
        "aws": lambda: run(16, upper + "234567"),
        **{f"a{n}": lambda n=n: run(n) for n in range(16, 100)},
        **{f"h{n}": lambda n=n: hexadecimal(n) for n in (32, 40, 64)},
    }


def _spellings(table: str) -> list[tuple[str, str]]:
    rows = (line.split(maxsplit=1) for line in table.strip().splitlines())
    return [(kind, text.replace("⏎", "\n")) for kind, text in rows]


#: The patterns were tuned on these.
TUNED = _spellings(r"""
password  The staging password is `§`.
password  **Password:** §
password  **Password**: `§`
password  the password for the staging database is §, don't share it
password  I changed the admin password to § yesterday.
password  Use § as the password.
password  log in with admin / §
password  Credentials: deploy:§
password  user bob, password §
password  pw: §
password  | Password | § |
password  DB_PASS=§
password  MYSQL_PWD=§ mysql -h db
password  Server=db;Uid=sa;Pwd=§;Encrypt=true
password  export PGPASSWORD='§'
password  mysql -u root -p§ shop
password  psql --password § --host db
password  curl -u ada:§ https://example.org/api
password  sshpass -p '§' ssh deploy@host
password  redis-cli -h cache -a § ping
password  docker login -u ci -p § registry.example.org
password  echo "§" | docker login --password-stdin
password  CREATE USER app IDENTIFIED BY '§';
password  ALTER ROLE app WITH PASSWORD '§';
password  <password>§</password>
password  {"user": "app", "password": "§"}
password  {\"password\": \"§\"}
password  spring.datasource.password=§
password  - name: DB_PASSWORD⏎  value: §
password  define('DB_PASSWORD', '§');
password  requests.get(url, auth=("ada", "§"))
password  conn = connect(host="db", password="§")
password  machine example.org login ada password §
password  keytool -list -storepass § -keystore a.jks
password  openssl rsa -passin pass:§ -in key.pem
password  postgres://app:§@db.internal:5432/shop
password  Password:⏎§
letters   DB_PASSWORD=§
letters   password: §
letters   the password is "§"
letters   mysql -p§ -u root
letters   --password §
letters   amqp://guest:§@queue/
letters   smtp_pass = "§"
letters   requirepass §
phrase    passphrase: "§"
slashed   mongodb://root:§@mongo.internal/admin
basic     Authorization: Basic §
basic     curl -H 'Authorization: Basic §' localhost
basic     "auth": "§"
hex       SECRET_KEY_BASE=§
hex       the API key is §
hex       X-Api-Key: §
hex       Authorization: token §
hex       DD_API_KEY: §
hex       https://example.org/v1/items?api_key=§&page=2
uuid      HEROKU_API_KEY=§
uuid      //registry.example.org/:_authToken=§
base64    DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=§;EndpointSuffix=core
base64    aws_secret_access_key = §
base64    APP_KEY=base64:§
base64    client_secret: '§'
token     Here's the token: §
token     Authorization: Bearer §
token     os.environ["SERVICE_TOKEN"] = "§"
token     const apiKey = '§';
token     tool deploy --token § --yes
token     my key is §
token     Cookie: sessionid=§; theme=dark
token     ENCRYPTION_KEY=§
jwt       It sent § back.
pem       -----BEGIN RSA PRIVATE KEY-----⏎§⏎-----END RSA PRIVATE KEY-----
pem       -----BEGIN OPENSSH PRIVATE KEY-----⏎§
slack     Post to https://hooks.slack.com/services/§
a68       https://discord.com/api/webhooks/123456789012345678/§
aws       It is AKIA§.
a32       Sign with whsec_§
a52       Try gsk_§ instead.
a36       ghp_§
a48       Try sk-proj-§
a24       Stripe: sk_live_§
a34       hf_§
a35       AIza§
a40       Try lin_api_§.
a80       xai-§
h64       doctl wants dop_v1_§
h32       (shpat_§)
h32       Connect with dapi§
a37       r8_§
a27       `dckr_pat_§`
password  fyi the wifi password is § (guest network)
password  My password: §
password  new root pw is §
password  The temporary password we sent you was "§".
password  Username: ada⏎Password: §
password  user=ada pass=§
password  - **DB password**: §
password  > Admin password — §
password  Its passphrase is § if it asks.
password  ssh in as deploy, the password's §
password  sign in using the password §
password  password (prod): §
password  [mysql]⏎user = app⏎password = §
password  database:⏎  password: §⏎  pool: 5
password  POSTGRES_PASSWORD: "§"
password  docker run -e MARIADB_ROOT_PASSWORD=§ mariadb
password  ENV REDIS_PASS §
password  set SQLPASSWORD=§
password  $env:DB_PWD = "§"
password  $password = '§';
password  private static final String PASSWORD = "§";
password  :password => '§',
password  Password: "§",
password  dataSource.setPassword("§");
password  <add key="SmtpPassword" value="§" />
password  <Resource name="db" password="§"/>
password  jdbc:mysql://db/shop?user=app&password=§&ssl=true
password  redis://:§@cache:6379/0
password  git clone https://ada:§@git.example.org/shop.git
password  mysqldump --password=§ shop > shop.sql
password  mongosh -u admin -p § --authenticationDatabase admin
password  sqlcmd -S db -U sa -P '§'
password  helm install db --set auth.rootPassword=§
password  kubectl create secret generic db --from-literal=password=§
password  wget --http-password=§ https://example.org/a
password  az login --service-principal -u app -p § --tenant shop
password  curl --user "ci:§" https://example.org
password  curl -d 'username=ada&password=§' localhost/login
password  mvn deploy -Dgpg.passphrase=§
password  echo 'deploy:§' | chpasswd
password  ansible_become_pass: §
password  CREATE ROLE app LOGIN ENCRYPTED PASSWORD '§';
password  smtp.login("ada@example.org", "§")
password  psk="§"
password  storePassword '§'
password  The creds are ada / §
letters   export SMTP_PASSWORD=§
letters   "password": "§"
letters   ADMIN_PASS='§'
letters   The password is `§`
letters   JWT_SECRET=§
letters   Host=db;Password=§;Database=shop
letters   sshpass -p § scp a host:
letters   ftp://ada:§@files.example.org
phrase    GPG_PASSPHRASE="§"
basic     headers = {"Authorization": "Basic §"}
basic     Proxy-Authorization: Basic §
basic     _auth=§
hex       app.secret_key = '§'
hex       TWILIO_AUTH_TOKEN=§
hex       PRIVATE-TOKEN: §
hex       The webhook secret is §.
hex       Ocp-Apim-Subscription-Key: §
hex       RAILS_MASTER_KEY=§
hex       https://§@o1.ingest.sentry.io/42
hex       you can use this api key § for now
hex       apikey: §
uuid      client secret = §
uuid      X-Auth-Token: §
base64    NEXTAUTH_SECRET="§"
base64    "SecretAccessKey": "§",
base64    Endpoint=sb://shop/;SharedAccessKeyName=root;SharedAccessKey=§
base64    PrivateKey = §
base64    client-key-data: §
base64    aws configure set aws_secret_access_key §
token     access_token=§
token     vault login §
token     The bot token is: §
token     client = Client(api_key="§")
token     gh secret set DEPLOY_TOKEN --body §
token     https://example.org/blob?sv=2024&sig=§
token     refreshToken: '§'
token     API key for staging -> §
token     --header "x-goog-api-key: §"
jwt       SUPABASE_SERVICE_ROLE=§
pem       key: |⏎  -----BEGIN EC PRIVATE KEY-----⏎§⏎  -----END EC PRIVATE KEY-----
a93       it works with sk-ant-api03-§AA
a82       github_pat_§
a20       clone with glpat-§
a24       xoxb-1234567890-1234567890123-§
a36       npm_§ expired
a48       pplx-§
a95       I got hvs.§ back
h40       sbp_§
a28       GOCSPX-§
a33       https://api.telegram.org/bot123456789:AA§/getMe
a43       SG.aaaaBBBBccccDDDDeeee12.§
a32       tvly-§
h64       sk-or-v1-§
a24       rk_live_§
password  hey, the grafana password's been rotated to §
password  I reset your password. It is now § until Friday.
password  try pwd § on the bastion
password  Login: ada@example.org⏎Pass: §
password  Password (don't share!): §
password  here is the db password⏎⏎```⏎§⏎```
password  * password = `§`
password  | admin | password: § | staging |
password  Unlock the keystore with password §, alias upload.
password  The RDS master password was set to '§' by Terraform.
password  root password → §
password  Passwort: §
password  PASSWORD § USER ada
password  LDAP_BIND_PASSWORD=§
password  export RABBITMQ_DEFAULT_PASS="§"
password  ELASTIC_PASSWORD: §
password  db_password = "§" # terraform.tfvars
password  mail.smtp.pass: §
password  'PASSWORD': '§',
password  {"credentials": {"username": "a", "passwd": "§"}}
password  cfg.Passwd = "§"
password  let password: &str = "§";
password  process.env.DB_PASSWORD || '§'
password  os.getenv("DB_PASSWORD", "§")
password  HTTPBasicAuth('ada', '§')
password  page.fill('#password', '§')
password  <input type="password" value="§">
password  <server><id>a</id><passphrase>§</passphrase></server>
password  DATABASE_URL="mysql2://shop:§@10.0.0.4/shop"
password  smtp://ada%40example.org:§@smtp.example.org:587
password  host=db user=app password=§ dbname=shop
password  Data Source=db;User ID=sa;Password=§
password  PGPASSWORD=§ pg_dump shop
password  mysql -h db -uadmin -p'§'
password  mariadb --user app --password=§
password  podman login -u ci --password § registry.example.org
password  curl -sS -X POST -u "elastic:§" localhost:9200
password  ldapsearch -D cn=admin -w § -b dc=shop
password  unzip -P § backup.zip
password  gpg --batch --passphrase '§' -d a.gpg
password  ALTER USER 'root'@'%' IDENTIFIED WITH mysql_native_password BY '§';
password  nmcli dev wifi connect Office password §
password  rabbitmqctl add_user shop §
password  ConvertTo-SecureString "§" -AsPlainText
password  credentials are ada:§
password  § is the admin password
letters   MONGO_INITDB_ROOT_PASSWORD=§
letters     password: "§"
letters   DB_PWD=§
letters   passwd = '§'
letters   **Password:** §
letters   postgresql://app:§@localhost/shop
letters   curl -u ada:§ localhost
letters   SESSION_SECRET="§"
slashed   redis://default:§@cache.internal:6379
phrase    wallet_passphrase = '§'
basic     > authorization: basic §
basic     req.Header.Set("Authorization", "Basic §")
hex       SECRET_KEY = "§"
hex       OPENWEATHER_APPID_KEY=§
hex       Our Algolia admin key: §
hex       token §
hex       https://example.org/hook?access_token=§
hex       api-key: §
hex       signing_secret: §
hex       "clientSecret": "§"
uuid      The Postmark server token is §
uuid      API_KEY="§"
base64    export AWS_SECRET_ACCESS_KEY=§
base64    AWS_SESSION_TOKEN=§
base64    FERNET_KEY = b'§'
base64    PresharedKey = §
base64    encryptionKey: §
base64    Secret access key: §
token     Paste this token into the form: §
token     I made you a new API key, §, with read access.
token     CF_API_TOKEN=§
token     -H "Authorization: Bearer §"
token     authToken = "§"
token     npm config set //registry.example.org/:_authToken §
token     ngrok config add-authtoken §
token     kubeadm join --token §
token     https://oauth2:§@git.example.org/shop.git
token     {"type": "service", "secret": "§"}
jwt       id_token=§&state=1
pem       "private_key": "-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----\n"
aws       aws_access_key_id = ASIA§
slack     SLACK_URL=https://hooks.slack.com/services/§
a36       pushed with gho_§
a48       OpenAI: sk-§
a32       stripe listen printed whsec_§
a52       groq gsk_§
a64       nvapi-§
a40       figd_§
a43       pat: fly_§
a50       ya29.§
a36       Use pul-§ here
h32       shpss_§
h40       tfp_§
a34       `hf_§`
""")

#: These were written after the tuning had ended, and nothing was changed to suit them.
HELD_OUT = _spellings(r"""
password  Can you connect to prod? Password is §, host is db1.
password  The password on the PDF is §
password  i think the pw was § but not sure
password  Updated the Jenkins admin password: §
password  ada / § are the login details
password  For the VPN use the passphrase "§".
password  ## Access⏎⏎- user: `ada`⏎- password: `§`
password  __Password__: §
password  Temporary password - §
password  sudo password: §
password  Enter password: §
password  our shared password (§) expires in May
password  The default password, §, must be changed.
password  pass: §
password  KEYCLOAK_ADMIN_PASSWORD=§
password  - GF_SECURITY_ADMIN_PASSWORD=§
password  BROKER_PW=§
password  ARG FTP_PASSWD=§
password  setx DB_PASSWORD "§"
password  adminPassword: §
password  hibernate.connection.password = §
password  password := "§"
password  var dbPassword = "§";
password  @password = "§"
password  config['password'] = '§'
password  {user: 'ada', pass: '§'}
password  "ConnectionString": "Server=.;User Id=sa;Password=§;"
password  <property name="password" value="§"/>
password  <Password>§</Password>
password  client.connect(host, username="ada", password='§')
password  DriverManager.getConnection(url, "app", "§")
password  mongodb+srv://app:§@cluster0.example.net/shop?w=majority
password  HTTPS_PROXY=http://ada:§@proxy:3128
password  sftp://deploy:§@10.1.2.3
password  mysqladmin -uroot -p§ status
password  sshpass -p "§" rsync -a . host:
password  psql "password=§ host=db"
password  clickhouse-client --password '§'
password  influx -username ada -password §
password  openssl pkcs12 -export -passout pass:§
password  htpasswd -bc .htpasswd ada §
password  curl -u admin:§ -X PUT localhost:5984/shop
password  svn co --username ada --password § url
password  CREATE LOGIN app WITH PASSWORD = '§';
password  AUTH default §
password  7z x -p§ a.7z
letters   REDIS_PASSWORD=§
letters   db_password: §
letters   PASSWORD = '§'
letters   Pwd=§;
letters   my password is '§'
letters   --db-password=§
letters   mysql://root:§@127.0.0.1/shop
letters   CLIENT_SECRET=§
slashed   amqps://app:§@broker.example.org/vhost
phrase    "passphrase": "§"
basic     Authorization: 'Basic §'
basic     -H "Authorization:Basic §"
hex       secret_key_base: §
hex       MAILGUN_API_KEY=§
hex       The HMAC secret: §
hex       ?appid=1&apikey=§
hex       Authorization: Token token=§
hex       consumer_secret = "§"
hex       api token for the CI user: §
hex       WEBHOOK_SECRET='§'
uuid      Your license key is §
uuid      "apiKey": "§"
base64    AZURE_STORAGE_KEY=§
base64    jwt.secret=§
base64    secretAccessKey: '§',
base64    The AWS secret is §
base64    data:⏎  token: §
base64    COOKIE_SECRET=§
token     use token § for the sandbox
token     Bearer §
token     NPM_TOKEN=§ npm publish
token     --api-key §
token     --client-secret=§
token     private_token=§
token     SLACK_SIGNING_SECRET: §
token     new Client({ accessToken: "§" })
token     The key for the weather API is §.
token     terraform login gave me §
jwt       Cookie: session=§
pem       ```⏎-----BEGIN ENCRYPTED PRIVATE KEY-----⏎§⏎-----END ENCRYPTED PRIVATE KEY-----⏎```
aws       "AccessKeyId": "AKIA§"
slack     curl -d @msg.json https://hooks.slack.com/services/§
a36       remote: https://ghs_§@example.org/a.git
a95       sk-ant-oat01-§
a24       sk_test_§
a35       maps?key=AIza§
a32       xapp-1-A0123456789-1234567890123-§
a40       napi_§
a44       secret_§
a32       Got glrt-§ from the runner page.
a48       pcsk_§
h64       doo_v1_§
h32       shpca_§
a32       fw_§
""")
