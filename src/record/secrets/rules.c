#include "record/secrets/rules.h"

/* Only a name's ending counts: --token-file names a path, and --max-tokens a number. */
static const struct {
    const char *ending; /* matched whatever the name's case and punctuation */
    enum name_kind kind;
    bool is_word; /* not the end of a longer one, as in "bypass" */
} secret_names[] = {
    {"password", NAME_PASSWORD},    {"passwd", NAME_PASSWORD},
    {"passphrase", NAME_PASSWORD},  {"passcode", NAME_PASSWORD},
    {"pwd", NAME_PASSWORD, true},   {"pw", NAME_EVERYDAY, true},
    {"pass", NAME_EVERYDAY, true},  {"storepass", NAME_PASSWORD},
    {"keypass", NAME_PASSWORD},     {"sshpass", NAME_PASSWORD},
    {"dbpass", NAME_PASSWORD},      {"pgpass", NAME_KEY},
    {"rootpass", NAME_PASSWORD},    {"adminpass", NAME_PASSWORD},
    {"requirepass", NAME_PASSWORD}, {"masterauth", NAME_PASSWORD},
    {"bindpw", NAME_PASSWORD},      {"rootpw", NAME_PASSWORD},
    {"otp", NAME_KEY, true},        {"psk", NAME_KEY, true},
    {"jwt", NAME_EVERYDAY, true},   {"pat", NAME_EVERYDAY, true},
    {"secret", NAME_EVERYDAY},      {"secretstring", NAME_KEY},
    {"secretvalue", NAME_KEY},      {"secretbinary", NAME_KEY},
    {"token", NAME_EVERYDAY},       {"tokencode", NAME_KEY},
    {"auth", NAME_EVERYDAY, true},  {"authorization", NAME_KEY},
    {"bearer", NAME_KEY},           {"cookie", NAME_EVERYDAY},
    {"credential", NAME_EVERYDAY},  {"credentials", NAME_EVERYDAY},
    {"creds", NAME_EVERYDAY, true}, {"signature", NAME_EVERYDAY},
    {"apikey", NAME_KEY},           {"appkey", NAME_KEY},
    {"accesskey", NAME_KEY},        {"accountkey", NAME_KEY},
    {"adminkey", NAME_KEY},         {"applicationkey", NAME_KEY},
    {"authkey", NAME_KEY},          {"clientkey", NAME_KEY},
    {"customerkey", NAME_KEY},      {"decryptionkey", NAME_KEY},
    {"encryptionkey", NAME_KEY},    {"functionskey", NAME_KEY},
    {"hexkey", NAME_KEY},           {"hmackey", NAME_KEY},
    {"licensekey", NAME_KEY},       {"masterkey", NAME_KEY},
    {"privatekey", NAME_KEY},       {"secretkey", NAME_KEY},
    {"secretkeybase", NAME_KEY},    {"sessionkey", NAME_KEY},
    {"sharedkey", NAME_KEY},        {"signingkey", NAME_KEY},
    {"storagekey", NAME_KEY},       {"subscriptionkey", NAME_KEY},
    {"certificatekey", NAME_KEY},   {"mnemonic", NAME_KEY},
    {"seedphrase", NAME_PASSWORD},  {"sonarlogin", NAME_KEY},
    {"jfrogartapi", NAME_KEY},      {"sessionid", NAME_KEY},
    {"sopin", NAME_PASSWORD, true}, {"userpin", NAME_PASSWORD, true},
};

/* Before an everyday name or an upper-case _KEY, these make it something else: --eos-token. */
static const char ordinary_qualifiers[] =
    "bos eos pad unk sep cls mask stop special start end first last next max min per num single "
    "one two second multi debug disable enable print run sort cache primary foreign public pub "
    "partition group hash";

/* In a variable these count anywhere, as in DB_PASSWORD_PROD, unless a describing word follows. */
static const char variable_words[] = "PASSWORD PASSWD PASSPHRASE SECRET TOKEN APIKEY";
static const char describing_words[] = "FILE* PATH* DIR* URL URI ENDPOINT HOST PORT ID* ARN NAME* "
                                       "TYPE* KIND MODE METHOD FORMAT FD CMD "
                                       "COMMAND ENV VAR HEADER PREFIX MAX MIN LEN* SIZE LIMIT "
                                       "BUDGET COUNT TTL TIMEOUT EXPIR* LIFETIME "
                                       "ENABLE* DISABLE* REQUIRED POLICY STORE BACKEND PROVIDER "
                                       "ENCRYPTION VERSION SOURCE* SRC* OBJ* H";

/* As the first word of an option, these make it a switch: --no-password. */
static const char switch_words[] =
    "no ask prompt show verify skip ignore use with without enable disable check require";

static const char query_names[] = "key sig sas code";

/* Whoever knows the rest of one of these addresses can use it. */
static const char *const secret_paths[] = {
    "hooks.slack.com/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "api.telegram.org/bot",
};

static const char harmless_values[] =
    "true false yes no on off none null latest stdin - file:* env:* fd:* id=* type=*";
static const char file_names[] =
    "./* ../* ~/* /run/* /etc/* /home/* /var/* *.json *.pem *.key *.txt *.yaml *.yml *.p12 "
    "*.rlib *.rmeta *.so";

/* These are so often something else that only a value which looks random counts. */
static const char vague_names[] = "--key code";

static const char token_prefixes[] =
    "ghp_* gho_* ghs_* ghu_* ghr_* github_pat_* glpat-* glrt-* gldt-* glptt-* xoxb-* xoxp-* xoxa-* "
    "xapp-* hf_* sk-* sk_live_* sk_test_* rk_live_* whsec_* pypi-Ag* npm_* dckr_pat_* dop_v1_* "
    "shpat_* gsk_* hvs.* hvb.* SG.* ya29.* AIza* GOCSPX-* AKIA* ASIA* AGE-SECRET-KEY-*";

#define CURL_SWITCHES "#012346aBfGgIiJjkLlMNnOpqRSsVvZ"
#define CONTAINER_TOOLS                                                                     \
    "docker podman buildah skopeo nerdctl finch oras crane regctl helm cosign singularity " \
    "apptainer"
#define MONGO_TOOLS \
    "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles"

const struct program_rule program_rules[] = {
    /* Database clients */
    {"mysql* mariadb* xtrabackup mariabackup", NULL, "-p", FORM_ATTACHED, "ABCcEfGHNnqrstvX"},
    {"mysqladmin mariadb-admin", "password", NULL, FORM_OPERAND, .operand = 1},
    {MONGO_TOOLS " cqlsh cypher-shell mydumper myloader beeline cbq couchbase-cli", NULL, "-p"},
    {"mycli hdbsql pt-*", NULL, "-p"},
    {"pt-*", NULL, "p", FORM_FIELD},
    {"mysqlsh", NULL, NULL, FORM_LOGIN},
    {"db2", "using USING", NULL, FORM_OPERAND, .operand = 1},
    {"isql iusql", NULL, NULL, FORM_OPERAND, .operand = 3},
    {"neo4j-admin", "set-initial-password", NULL, FORM_OPERAND, .operand = 1},
    {"redis-cli redis-benchmark valkey-cli valkey-benchmark keydb-cli", NULL, "-a",
     .switches = "c"},
    {"redis-cli valkey-cli keydb-cli", "AUTH auth", NULL, FORM_OPERAND, .operand = 1},
    {"redis-cli valkey-cli keydb-cli", "AUTH auth", NULL, FORM_OPERAND, .operand = 2},
    {"sqlcmd bcp osql isql tsql mssql-cli", NULL, "-P"},
    {"sqlcmd", NULL, "-z -Z"},
    {"vsql", NULL, "-w"},
    {"influx", NULL, "-p -t", .is_spelled_out = true},
    {"sqlplus sqlldr expdp impdp rman", NULL, NULL, FORM_OPERAND, .separator = '/', .operand = 1},
    {"sql sqlcl exp imp", NULL, NULL, FORM_OPERAND, .separator = '/', .operand = 1,
     .only_first = true},
    {"etcdctl", NULL, "--user", .separator = ':'},
    {"ldap*", NULL, "-w", .switches = "cLnvxZ"},
    {"ldappasswd", NULL, "-s -a"},
    {"slappasswd", NULL, "-s"},
    {"mosquitto_*", NULL, "-P"},
    {"rabbitmqadmin", NULL, "-p"},
    {"rabbitmqctl", "add_user change_password authenticate_user", NULL, FORM_OPERAND, .operand = 2},

    /* HTTP clients and other ways to a remote machine */
    {"curl", NULL, "-u -U -E --user --proxy-user --cert --proxy-cert", FORM_VALUE, CURL_SWITCHES,
     ':'},
    {"curl", NULL, "-b", FORM_VALUE, CURL_SWITCHES, '='},
    {"curl wget wget2 lftp", NULL, NULL, FORM_LOGIN},
    {"http https xh xhs hey", NULL, "-a", .switches = "bdfFhjv", .separator = ':'},
    {"http https xh xhs", "bearer --auth-type=bearer", "-a"},
    {"yt-dlp youtube-dl ncftp*", NULL, "-p"},
    {"swaks sendemail sendEmail", NULL, "-ap -xp", .is_spelled_out = true},
    {"p4", NULL, "-P"},
    {"ab", NULL, "-A -P", .separator = ':'},
    {"lftp", NULL, "-u --user", .separator = ','},
    {"smbclient rpcclient smbget smbcacls net", NULL, "-U --user", .separator = '%'},
    {"mount", NULL, "user username", FORM_FIELD, .separator = '%'},
    {"sshpass", NULL, "-p", .switches = "v", .wraps = true},
    {"ipmitool", NULL, "-P"},
    {"xfreerdp*", NULL, "/p"},
    {"rdesktop", NULL, "-p"},
    {"snmp*", NULL, "-c -A -X"},

    /* Containers, clouds and registries */
    {CONTAINER_TOOLS " az oc cf ibmcloud", "login", "-p"},
    {"ctr", "pull push fetch", "-u --user", .separator = ':'},
    {"k3s rke2", "agent server", "-t"},
    {"consul nomad", "agent", "-encrypt", .is_spelled_out = true},
    {"kubectl oc", "secret", "--from-literal", .separator = '='},
    {"az", "secret", "--value"},
    {"az", "create reset", "-p"},
    {"aws", "put-parameter", "--value"},
    {"aws", "s3 s3api", "--sse-c-key --sse-c-copy-source-key"},
    {"aws", "kms", "--plaintext"},
    {"gh", "secret", "-b --body"},
    {"doctl vercel flyctl codecov", NULL, "-t"},
    {"ossutil", NULL, "-k"},
    {"swift", NULL, "-K --key"},
    {"twine", NULL, "-p"},
    {"poetry uv", "publish", "-p"},
    {"poetry", "pypi-token.*", NULL, FORM_OPERAND, .operand = 1},
    {"poetry", "http-basic.*", NULL, FORM_OPERAND, .operand = 2},
    {"nuget ngrok", "setapikey setApiKey authtoken", NULL, FORM_OPERAND, .operand = 1},
    {"pulumi", "set", "--secret", FORM_LAST},
    {"dotnet", "nuget", "-k -p"},
    {"mc", "alias", NULL, FORM_OPERAND, .operand = 5},
    {"mc", "host", NULL, FORM_OPERAND, .operand = 5},
    {"mc", "user", NULL, FORM_OPERAND, .operand = 4},
    {"vault bao", "login unseal unwrap revoke renew", NULL, FORM_OPERAND, .operand = 1},
    {"vault bao", "put patch", NULL, FORM_FIELD},
    {"cargo wandb", "login", NULL, FORM_OPERAND, .operand = 1},
    {"rclone", "obscure pass password key secret_access_key client_secret token", NULL,
     FORM_OPERAND, .operand = 1},
    {"ansible-vault", "encrypt_string", NULL, FORM_OPERAND, .operand = 1},

    /* Encryption, archives and accounts */
    {"openssl", NULL, "-k -K -passin -passout -passcerts -srppass -hmac -psk",
     .is_spelled_out = true},
    {"openssl", NULL, "-macopt", .separator = ':', .is_spelled_out = true},
    {"openssl", "passwd", NULL, FORM_LAST},
    {"mkpasswd", NULL, NULL, FORM_LAST},
    {"keytool", NULL, "-new", .is_spelled_out = true},
    {"signtool", NULL, "/p -p", .is_spelled_out = true},
    {"pk12util", NULL, "-W -K"},
    {"pkcs11-tool pkcs15-* softhsm2-util p11tool ykman", NULL, "--pin --new-pin --puk --set-pin"},
    {"pkcs11-tool veracrypt truecrypt aescrypt steghide", NULL, "-p"},
    {"qpdf", "--encrypt", NULL, FORM_OPERAND, .operand = 1},
    {"qpdf", "--encrypt", NULL, FORM_OPERAND, .operand = 2},
    {"pdftk", "input_pw", NULL, FORM_OPERAND, .operand = 1},
    {"pdftk", "owner_pw", NULL, FORM_OPERAND, .operand = 1},
    {"pdftk", "user_pw", NULL, FORM_OPERAND, .operand = 1},
    {"pdfto* pdfinfo pdfimages", NULL, "-upw -opw", .is_spelled_out = true},
    {"zip unzip zipcloak", NULL, "-P", .switches = "0123456789ejlnoqrtuvy"},
    {"7z 7za 7zr 7zz rar unrar", NULL, "-p -hp", FORM_ATTACHED},
    {"ssh-keygen", NULL, "-N -P", .switches = "opq"},
    {"ccrypt ccencrypt ccdecrypt", NULL, "-K --key"},
    {"mcrypt", NULL, "-k --key"},
    {"security", "unlock-keychain create-keychain", "-p"},
    {"security", "import add-generic-password add-internet-password", "-P -w"},
    {"htpasswd", NULL, "-b", FORM_LAST, "Bcdmnpsv"},
    {"wpa_passphrase", NULL, NULL, FORM_OPERAND, .operand = 2},
    {"nmcli", "password wifi-sec.psk", NULL, FORM_OPERAND, .operand = 1},
    {"useradd usermod", NULL, "-p", .switches = "mMr"},

    /* In a script: echo SECRET | PROGRAM */
    {NULL, NULL, "--password-stdin --passphrase-fd --with-token", FORM_INPUT},
    {"sudo", NULL, "-S --stdin", FORM_INPUT, "Ek"},
    {"chpasswd passwd kinit cryptsetup", NULL, NULL, FORM_INPUT},
    {"docker podman kubectl oc gh gcloud wrangler", "secret secrets", NULL, FORM_INPUT},
    {"vault bao", "login put patch write", NULL, FORM_INPUT},
};

const size_t program_rule_count = COUNT_OF(program_rules);

_Static_assert(COUNT_OF(program_rules) <= MOST_PROGRAM_RULES, "raise MOST_PROGRAM_RULES");

/* Where the lower-case ending begins in the name, or NULL. */
static const char *find_ending(struct span name, const char *ending)
{
    const char *at = name.end;

    for (size_t left = strlen(ending); left > 0;) {
        if (at == name.at)
            return NULL;
        at--;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a name is never at address 0 */
        if (isalnum((unsigned char)*at) && tolower((unsigned char)*at) != ending[--left])
            return NULL;
    }
    return at;
}

static bool starts_word(struct span name, const char *at)
{
    return at == name.at || !isalnum((unsigned char)at[-1]) ||
           (islower((unsigned char)at[-1]) && isupper((unsigned char)*at));
}

/* Whether the word before `ending` takes the name's meaning away. */
static bool is_qualified(struct span name, const char *ending)
{
    struct span word = {ending, ending};

    while (word.end > name.at && !isalnum((unsigned char)word.end[-1]))
        word.end--;
    for (word.at = word.end; word.at > name.at && isalnum((unsigned char)word.at[-1]);)
        word.at--;
    return span_in_any_case(word, ordinary_qualifiers);
}

static bool is_secret_variable(struct span name)
{
    bool is_secret = false;

    if (!isupper((unsigned char)*name.at))
        return false;
    for (struct span word = {name.at}; word.at < name.end; word.at = word.end + 1) {
        word.end = skip_to(word.at, name.end, "_");
        if (span_in(word, variable_words))
            is_secret = !is_qualified(name, word.at);
        else if (is_secret && span_in(word, describing_words))
            return false;
        if (word.end == name.end)
            break;
    }
    return is_secret;
}

enum name_kind rules_name_kind(struct span name)
{
    if (name.at == name.end)
        return NAME_ORDINARY;
    /* Compilers have passes: -fdisable-pass=x, -debug-pass=Structure. */
    if (span_in(name, "*-pass") && *name.at == '-' && name.at[1] != '-' && !span_in(name, "-pass"))
        return NAME_ORDINARY;
    /* The second of several, as in API_KEY_2; but pass2 and oauth2 are words of their own. */
    bool is_numbered = span_length(name) > 1 && isdigit((unsigned char)name.end[-1]);
    name.end -= is_numbered;
    for (size_t i = 0; i < COUNT_OF(secret_names); i++) {
        const char *start = find_ending(name, secret_names[i].ending);
        enum name_kind kind = secret_names[i].kind;

        if (start && !(is_numbered && kind == NAME_EVERYDAY) &&
            (!secret_names[i].is_word || starts_word(name, start)) &&
            (kind != NAME_EVERYDAY || !is_qualified(name, start)))
            return kind;
    }
    bool is_key = span_in(name, "*_KEY --key") && !is_qualified(name, name.end - 3);
    return is_key || is_secret_variable(name) ? NAME_KEY : NAME_ORDINARY;
}

bool rules_is_switch(struct span name)
{
    const char *first = skip_over(name.at, name.end, "-"), *end = skip_to(first, name.end, "-");

    return end < name.end && span_in((struct span){first, end}, switch_words);
}

bool rules_is_query_secret(struct span name)
{
    return span_in_any_case(name, query_names);
}

bool rules_has_secret_path(struct span address, size_t *public_bytes)
{
    for (size_t i = 0; i < COUNT_OF(secret_paths); i++) {
        *public_bytes = strlen(secret_paths[i]);
        if (span_starts_with(address, secret_paths[i]))
            return true;
    }
    return false;
}

static bool looks_random(struct span value)
{
    enum {
        SHORTEST = 12
    };

    return span_length(value) >= SHORTEST && skip_to(value.at, value.end, DIGITS) < value.end &&
           skip_to(value.at, value.end, BLANKS ".,:") == value.end && *value.at != '/';
}

/* The rest of token==1.0, as pip takes it. */
static bool is_version(struct span value)
{
    return span_starts_with(value, "=") && span_find(value, ".") &&
           skip_over(value.at + 1, value.end, DIGITS ".*") == value.end;
}

bool rules_is_harmless(enum name_kind kind, struct span name, struct span value)
{
    bool is_count = span_length(value) <= 2 && skip_over(value.at, value.end, DIGITS) == value.end;

    if (span_in(name, vague_names))
        return !looks_random(value);
    if (span_in(name, "PWD") && value.at < value.end && is_one_of(*value.at, "/$"))
        return true;
    /* "auth: fix the login page", as a commit's subject. */
    if (skip_to(value.at, value.end, BLANKS) < value.end)
        return span_in(name, "auth token cookie signature") && *name.end == ':' &&
               skip_over(value.at, value.end, " abcdefghijklmnopqrstuvwxyz") == value.end;
    if (kind == NAME_PASSWORD)
        return span_in_any_case(value, "true false - file:* env:* fd:*");
    return is_count || is_version(value) || span_in_any_case(value, harmless_values) ||
           span_in(value, file_names);
}

/* Its header is JSON in base64, so begins with {" or with { and a blank. */
static bool is_web_token(struct span word)
{
    const char *dot = skip_to(word.at, word.end, ".");

    return span_in(word, "eyJ* eyA* ewo*") && dot - word.at >= 10 && dot < word.end &&
           skip_to(dot + 1, word.end, ".") < word.end;
}

bool rules_is_token(struct span word)
{
    enum {
        SHORTEST = 20,
        SHORTEST_RUN = 16
    };
    size_t run = 0, longest_run = 0;
    bool has_upper = false, has_lower = false, has_digit = false;

    if (span_length(word) < SHORTEST || !isalpha((unsigned char)*word.at))
        return false;
    for (const char *at = word.at; at < word.end; at++) {
        run = isalnum((unsigned char)*at) ? run + 1 : 0;
        longest_run = MAX(longest_run, run);
        has_upper |= isupper((unsigned char)*at) != 0;
        has_lower |= islower((unsigned char)*at) != 0;
        has_digit |= isdigit((unsigned char)*at) != 0;
    }
    /* A file such as hf_model_configuration.py has neither a long run nor such a mixture. */
    bool is_random = longest_run >= SHORTEST_RUN ||
                     (has_upper && has_lower && has_digit && longest_run >= SHORTEST_RUN / 2 &&
                      !span_in(word, "hf_* npm_*"));
    return is_web_token(word) || (is_random && span_in(word, token_prefixes));
}
