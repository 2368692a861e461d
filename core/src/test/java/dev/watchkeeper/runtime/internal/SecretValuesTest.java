package dev.watchkeeper.runtime.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.Charset;
import java.util.Base64;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.node.JsonNodeFactory;

class SecretValuesTest {
    private final SecretValues secrets = new SecretValues("shop/postgres-main");

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "password|p@ss word&|login p@ss word& failed|login (hidden) failed",
                "password|p@ss word&|GET /?p=p%40ss+word%26|GET /?p=(hidden)",
                "password|hunter22|got aHVudGVyMjI=|got (hidden)",
                "password|a\"b\\cdef|{\"p\":\"a\\\"b\\\\cdef\"}|{\"p\":\"(hidden)\"}",
                "password|x1y|x1y is wrong for x1yz|(hidden) is wrong for x1yz",
                "password|hunter2-and-more|cut at hunter2-an...the end|cut at (hidden)...the end",
                "url|mysql://app:hunter22@db|wrong password hunter22|wrong password (hidden)",
                "config|{\"apiKey\": \"hunter22\"}|the key hunter22 has expired|the key (hidden) has expired",
                "url|postgres://app:p%40ssw0rd9@db|wrong password p@ssw0rd9|wrong password (hidden)",
                "my.cnf|password    = plumplum|wrong password plumplum|wrong password (hidden)",
                "conf|requirepass S3cr3t!pw|not S3cr3t!pw|not (hidden)",
                "dsn|Server=db; User Id=app; Password=S3cr3t!pw; Encrypt=true|not S3cr3t!pw|not (hidden)",
                "dsn|Password=plumplum;Server=x|not plumplum|not (hidden)",
                "yaml|password: S3cr3t!pw # prod|not S3cr3t!pw|not (hidden)",
                "conf|requirepass \"S3cr3t!pw\"|not S3cr3t!pw|not (hidden)",
                "yaml|db: {user: a, password: S3cr3t!pw}|not S3cr3t!pw|not (hidden)",
                "config|{\"password\":\"ab,cd 12345\"}|not ab,cd 12345|not (hidden)",
                "pgpass|db:5432:shop:app:plumplum|not plumplum|not (hidden)",
                "netrc|machine x login app password plumplum|not plumplum|not (hidden)",
                "xml|<password>plumplum</password>|not plumplum|not (hidden)",
                "docker|{\"auth\":\"YXBwOnBsdW1wbHVt\"}|not plumplum|not (hidden)",
                "json|plum77plum-a!b|Unrecognized token 'plum77plum'|Unrecognized token '(hidden)'",
                "password|pl'umplum|PASSWORD 'pl''umplum'|PASSWORD '(hidden)'",
                "password|plumplum|sent Basic YXBwOnBsdW1wbHVt|sent Basic (hidden)",
                "xml|<password>plum&amp;tree</password>|not plum&tree|not (hidden)",
                "password|plum&tree<|<a>plum&amp;tree&lt;</a>|<a>(hidden)</a>",
                "password|pl\"um'tree|<a b='pl&quot;um&apos;tree'/> pl&#34;um&#x27;tree.|<a b='(hidden)'/> (hidden).",
                "password|plüm&tree|\\\"pl\\u00fcm\\u0026tree\\\" pl\\xfcm&tree|\\\"(hidden)\\\" (hidden)",
                "password|pl\\um&tree|&#128512; pl\\um&amp;tree &lt;|&#128512; (hidden) &lt;",
                "xml|<password>plum&#38;tree</password>|not plum&tree|not (hidden)",
                "password|plum\uFEFF-tree|not plum\uFEFF-tree|not (hidden)",
                "yaml|password: ${DB_PASSWORD:}|{\"code\":\"x\",\"d\":{}}|{\"code\":\"x\",\"d\":{}}",
                "yaml|auth: ${AUTH:disabled}|it is disabled|it is disabled",
                "password|pl<um\"tree|a \\\"pl\\\\u003cum\\\\\\\"tree\\\" b|a \\\"(hidden)\\\" b",
                "password|plü m~*+€|/%E2%82%AC/pl%C3%BC%20m~%2A+%e2%82%ac%80 pl%C3%BC+m%7E*%2B%E2%82%AC|/%E2%82%AC/(hidden)%80 (hidden)",
                "password|pl/um%20tree|{\"a\":\"pl\\/um%20tree\"}|{\"a\":\"(hidden)\"}",
                "xml|<add connectionString=\"Server=a;Password=plum&amp;tree;\"/>|not plum&tree|not (hidden)",
                "password|plum&tree!and-more|x plum%26tree%2... y|x (hidden)... y",
                "password|tree\"plum!|CORP\\tree\\\"plum!|CORP\\(hidden)",
                "url|postgres://app:%24PLUMTREE@db/x|not $PLUMTREE|not (hidden)",
                "yaml|auth: '${USER}:plum-tree'|not plum-tree|not (hidden)",
                "sslmode|require|require is required|(hidden) is required",
                "port|5432|nothing listens on 5432|nothing listens on 5432",
                "username|postgres|Pod postgres-main-0 is not ready|Pod postgres-main-0 is not ready",
                "word|hidden|a hidden (hidden)|a (hidden) (hidden)"
            })
    void aValueIsHiddenInTheFormsThatMessagesGiveIt(String key, String value, String message, String shown) {
        secrets.add(key, value, false);
        assertThat(secrets.hideIn(message)).isEqualTo(shown);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "db:\n  user: application\n  password: |\n    plum tree!\n",
                "\uFEFFdb:\r\n  user: application\r\n  password: >-\r\n    plum\r\n    tree!\r\n",
                "user: application\npassword:\n  \"plum\\x20tree!\"",
                "env:\n- name: DB_USER\n  value: application\n- name: DB_PASSWORD\n  value: plum tree!\n",
                "[{\"value\": \"plum tree\\u0021\", \"key\": \"apiToken\"}]",
                "common: &pw plum tree!\nuser: application\npassword: *pw\n",
                "passwords:\n- first one\n- plum tree!\n",
                "args:\n- --password\n- plum tree!\n- application\n",
                "a: application\n---\nvalues: |\n  db:\n    password: |\n      plum tree!\n",
                "kind: Secret\ndata:\n  password: cGx1bSB0cmVlIQ==\nstringData:\n  user: application\n  tls: not\n",
                "note: \u2003\nother: \u3000\npassword: |\n  plum tree!\n",
                "version: @project.version@\npassword: >-\n  plum tree!\n",
                "a: 1\na: 2\nenv:\n- name: DB_PASSWORD\n  value: \"plum tree!\"\n",
                "user: application\nauth: elastic:plum tree!\n",
                "user: application\npassword: ${DB_PASSWORD:plum tree!}\n",
                "user=application\ndb.password=plum\\ tree\\!\n",
                "// ours\n{\"password\": \"plum tree\\u0021\",}",
                "<property name=\"connection.password\">plum tree!</property>",
                "<name>password</name><description>application</description><value>plum tree!</value>",
                "user: {{ .user }}\ntoken: |\n  x\npassword: plum tree!\n",
                "credentials: |\n  password=plum tree!\n  user=application",
                "auth: |\n  password: plum tree!\n  user: application",
                "credentials: |\n  {\"user\":\"application\",\"password\":\"plum tree!\"}",
                "env:\n- name: DB_CREDENTIALS\n  value: postgres://app:plum%20tree!@db/shop",
                "<entry key=\"db.credentials\">postgres://app:plum%20tree!@db/shop</entry>",
                "user=application\r\npassword=pl\\\r\n    um tr\\\r\n    ee!\r\n",
                "define( 'DB_USER', 'application' );\ndefine( 'DB_PASSWORD', 'plum tree!' );",
                "<property>\n <name>db.password</name>\n <value>plum tree!</value>\n</property>"
            })
    void aPasswordInsideAFileIsHiddenAndItsOtherSettingsAreNot(String file) {
        secrets.add("config", file, false);
        assertThat(secrets.hideIn("application has not got plum tree! right"))
                .isEqualTo("application has not got (hidden) right");
    }

    @ParameterizedTest
    @CsvSource({
        "ISO-8859-1, ISO-8859-1",
        "ISO-8859-1, UTF-8",
        "UTF-8, ISO-8859-1",
        "windows-1252, windows-1252",
        "UTF-16, UTF-16",
        "UTF-16LE, UTF-16LE",
        "x-UTF-16LE-BOM, UTF-16"
    })
    void soIsOneInAShortOrLongFileHoweverItWasSavedAndRead(Charset saved, Charset read) {
        String password = new String("plüm tr€e!".getBytes(saved), read);
        for (String file : new String[] {
            "plüm tr€e!",
            "user=application\r\npassword=plüm tr€e!\r\n",
            "# für uns\n".repeat(200) + "password: |\n  plüm tr€e!\n"
        }) {
            var values = new SecretValues("");
            values.add("config", Base64.getEncoder().encodeToString(file.getBytes(saved)), true);
            assertThat(values.hideIn("application has not got " + password + " right"))
                    .isEqualTo("application has not got (hidden) right");
        }
    }

    @Test
    void aBackslashAtALinesEndMayBeThePasswordsOwn() {
        secrets.add("env", "DB_PASSWORD=plum-tree\\\nUSER=app\n", false);
        assertThat(secrets.hideIn("not plum-tree\\ again")).isEqualTo("not (hidden) again");
    }

    @Test
    void aControlCharacterMakesNoKeystoreOfALongFile() {
        secrets.add("site", "# a comment\n".repeat(100) + "delimiter=\1\npassword=plum tree!\n", false);
        assertThat(secrets.hideIn("not plum tree!")).isEqualTo("not (hidden)");
    }

    @Test
    void base64MayHaveLineEndsAsTheServerAllows() {
        secrets.add("a", "cGx1bSB0\r\ncmVlIQ==\n", true);
        assertThat(secrets.hideIn("not plum tree!")).isEqualTo("not (hidden)");
    }

    @Test
    void aValueIsHiddenWithoutItsByteOrderMark() {
        secrets.add("password", "\uFEFFplum tree!\r\n", false);
        assertThat(secrets.hideIn("not plum tree!")).isEqualTo("not (hidden)");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "postgres://app:p@s/s@db:5432/x refused|postgres://app:(hidden)@db:5432/x refused",
                "redis://:plum@cache|redis://:(hidden)@cache",
                "clone https://plum@example.com/a.git|clone https://(hidden)@example.com/a.git",
                "jdbc:postgresql://db/x?user=a&password=pl;um&ssl=true|jdbc:postgresql://db/x?user=a&password=(hidden)&ssl=true",
                "jdbc:sqlserver://db;Password=pl um;encrypt=true|jdbc:sqlserver://db;Password=(hidden);encrypt=true",
                "jdbc:oracle:thin:app/plum@db|jdbc:oracle:thin:app/(hidden)@db",
                "app:plum@tcp(db:3306)/x|app:(hidden)@tcp(db:3306)/x",
                "host=db password='pl um' user=a|host=db password='(hidden)' user=a",
                "user=a password=$ABC123|user=a password=(hidden)",
                "user=a password=$(ABC|user=a password=(hidden)",
                "run --api-key plum --verbose|run --api-key (hidden) --verbose",
                "Authorization: Bearer plum.12345|Authorization: Bearer (hidden)"
            })
    void aCredentialIsHiddenByItsFormThoughNoSecretWasRead(String message, String shown) {
        assertThat(Text.of(new IOException(message))).isEqualTo(shown);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "pull https://registry:5000/app@sha256:12ab",
                "ssh://git@example.com/a.git",
                "the flag --password is required for jdbc:sqlserver://db:1433;user=app@srv",
                "bypass=yes secretName=login --token-file /var/run/token --password=$(DB_PASSWORD)",
                "--password=$PGPASSWORD --token=$S3_TOKEN --secret=${KEY2}",
                "secret \"login\" not found; Bearer authentication is needed"
            })
    void whatOnlyLooksLikeOneStays(String message) {
        assertThat(secrets.hideIn(message)).isEqualTo(message);
    }

    @Test
    void theQuickLookForANamePassesEachNameThatTheManualLists() {
        String names = "password passwords passwd passphrase secret token credential credentials authorization cookie"
                + " requirepass masterauth api-key accessKey secret_key private.key licenseKey encryptionKey signingKey"
                + " masterKey accountKey clientKey appKey tlsKey sshKey pass pwd pw auth sig signature password-hash";
        assertThat(names.split(" ", 0))
                .allMatch(name -> Passwords.isName(name) && Passwords.isName("DB_" + name.toUpperCase(Locale.ROOT)))
                .allMatch(name ->
                        SettingsInText.passwordsIn("a: b\n" + name + ": plum").cardinality() == 4);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "BEARER plum.12345",
                "AUTHORIZATION: TOKEN plum12345",
                "Basic plum1234",
                "default login a password plum",
                "db:5432:a:b:plum",
                "eyJplumplum.plumplum.plum",
                "-----BEGIN PRIVATE KEY-----plum",
                "ghp_plum123456789012",
                "glpat-plum123456789012",
                "xoxb-plum123456789012",
                "discord.com/api/webhooks/1/plum",
                "a:plum@tcp(db)",
                "--password\tplum"
            })
    void theQuickLookForAFormPassesEachForm(String text) {
        assertThat(Passwords.hideIn(text)).contains("(hidden)").doesNotContain("plum");
    }

    @Test
    void aLogGetsEveryFrameAndClassButNoValueOfAnyCause() {
        secrets.add("password", "hunter22", false);
        var harmless = new IllegalStateException("outer");
        assertThat(secrets.hideIn(harmless)).isSameAs(harmless);

        var cause = new IOException("inner hunter22", harmless);
        harmless.initCause(cause);
        harmless.addSuppressed(new IllegalArgumentException("beside hunter22"));
        var printed = new StringWriter();
        secrets.hideIn(harmless).printStackTrace(new PrintWriter(printed));
        assertThat(printed.toString())
                .contains(
                        "IllegalStateException: outer",
                        "IOException: inner (hidden)",
                        "beside (hidden)",
                        "aLogGetsEveryFrame")
                .doesNotContain("hunter22");
    }

    @Test
    void aliasesInTextsInsideTextsShareOneLimit() {
        String file = "password: plum\n";
        for (int level = 0; level < 4; level++) {
            file = "key: &a |\n" + file.indent(1) + "copies: [" + "*a,".repeat(40) + "]\n";
        }
        var visits = new AtomicInteger();
        var counting = new Masks(value -> "x" + visits.incrementAndGet());
        new CredentialRules(counting, CredentialRules.Scope.ALL)
                .apply(JsonNodeFactory.instance.objectNode().put("file", file));
        assertThat(visits).hasValueBetween(1, 3000);

        secrets.add("config", file, false);
        assertThat(secrets.hideIn("not plum")).isEqualTo("not (hidden)");
    }

    @Test
    void aFormDoesNotCutAKnownValueInTwo() {
        secrets.add("password", "Zx9&kq7Lm2pw", false);
        assertThat(secrets.during(() -> Text.of(new IOException("jdbc:postgresql://db/x?password=Zx9&kq7Lm2pw"))))
                .endsWith("password=(hidden)");
    }
}
