package dev.watchkeeper.examples.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Base64;
import java.util.UUID;

/** Keeps a role and a database on a server for each {@link Database}, and the password in a Secret. */
public final class PostgresOperator {
    private PostgresOperator() {}

    public static void install(Manager manager) {
        manager.controller(Database.class)
                .needs(Secret.class, "get", "watch", "create", "patch")
                .reportsReady()
                .pausedBy("postgres.example.com/paused")
                .plannable()
                .polls(
                        "postgres",
                        Duration.ofSeconds(30),
                        (db, context) -> server(db, context).read(name(context)))
                .sweep(PostgresOperator::server, server -> Sweep.of(server::entries, server::drop))
                .finalizer(
                        "postgres.example.com/drop",
                        (db, context) -> server(db, context).drop(entry(db, context)))
                .reconcile(PostgresOperator::reconcile);
    }

    private static Result reconcile(Database db, Context<Database> context) throws SQLException {
        Server server = server(db, context);
        String secret = db.getMetadata().getName() + "-login";
        Secret login = context.ensure(
                Secret.class,
                secret,
                () -> new SecretBuilder()
                        .withNewMetadata()
                        .withName(secret)
                        .endMetadata()
                        .addToStringData("password", UUID.randomUUID().toString())
                        .build());
        context.reference(Secret.class, Key.of(login)); // Followed, so that it is made again if it goes.
        Sweep.Entry entry = entry(db, context);
        if (!context.isDryRun()) {
            server.put(entry, text(login, "password"), db.getSpec().connections());
        }
        context.setStatus(new Database.Status(entry.id(), null, null));
        return Result.done();
    }

    /** A restored object finds its database under this name, and a new object under an old name does not. */
    private static String name(Context<Database> context) {
        return "db_" + context.stableUid();
    }

    private static Sweep.Entry entry(Database db, Context<Database> context) {
        return new Sweep.Entry(name(context), Key.of(db), db.getMetadata().getUid());
    }

    private static Server server(Database db, Context<Database> context) {
        Key key = new Key(db.getMetadata().getNamespace(), db.getSpec().server());
        return new Server(text(
                context.reference(Secret.class, key)
                        .orElseThrow(() -> new IllegalStateException("there is no Secret " + key)),
                "url"));
    }

    private static String text(Secret secret, String key) {
        return new String(Base64.getDecoder().decode(secret.getData().getOrDefault(key, "")), UTF_8);
    }
}
