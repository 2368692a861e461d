package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.Summary;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.NullNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/**
 * A user's own JSON document for each record.
 *
 * @param chat whether the receiver would read a record's text as mentions and links
 */
public record Template(JsonNode json, boolean chat) implements HttpFormat {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{\\{\\s*([^{}]*?)\\s*}}");
    private static final Set<String> ROOTS = Set.of(
            "id",
            "key",
            "time",
            "after",
            "type",
            "apiVersion",
            "kind",
            "namespace",
            "name",
            "uid",
            "resourceVersion",
            "inferred",
            "cause",
            "changes",
            "managers",
            "count",
            "delta",
            "occurredAt",
            "involved",
            "object",
            "fields",
            "reason",
            "from",
            "to",
            "summary");

    /** What a message has at its top in Slack, Teams, Discord, Google Chat, Mattermost, Telegram and Webex. */
    private static final Set<String> OF_CHAT =
            Set.of("text", "blocks", "attachments", "sections", "content", "embeds", "cards", "cardsV2", "markdown");

    private static final Pattern CHAT_HOST = Pattern.compile(
            "(?i)https?://([^/]*\\.)?(slack(-gov)?|office|discord(app)?|chat\\.googleapis)\\.com[:/].*");

    /** Where a chat service takes nothing but a string. */
    private static final Set<String> TEXTS = Set.of(
            "text",
            "content",
            "markdown",
            "title",
            "pretext",
            "fallback",
            "footer",
            "description",
            "summary",
            "name",
            "value");

    public Template {
        PLACEHOLDER
                .matcher(Json.text(json))
                .results()
                .map(found -> found.group(1))
                .filter(path -> !ROOTS.contains(path.split("\\.", -1)[0]))
                .findFirst()
                .ifPresent(path -> {
                    throw new IllegalArgumentException("the template's {{" + path
                            + "}} is no field of a record, as {{summary}} and {{involved.name}} are");
                });
    }

    /** Many chat servers are self-hosted, so the template's shape counts as well as the address. */
    public static boolean looksLikeChat(JsonNode json, String url) {
        return json.propertyNames().stream().anyMatch(OF_CHAT::contains)
                || CHAT_HOST.matcher(url).matches();
    }

    @Override
    public String contentType() {
        return "application/json";
    }

    @Override
    public boolean goesWith(Entry first, Entry next) {
        return false;
    }

    @Override
    public byte[] body(List<Entry> batch) {
        return Json.bytes(fill(
                "", json, ((ObjectNode) Json.tree(batch.get(0).json())).put("summary", Summary.line(batch.get(0)))));
    }

    private JsonNode fill(String name, JsonNode part, JsonNode record) {
        if (!part.isString()) {
            return mapped(part, (inner, member) -> fill(inner, member, record));
        }
        Function<MatchResult, JsonNode> valueOf =
                found -> record.at("/" + found.group(1).replace('.', '/'));
        Matcher alone = PLACEHOLDER.matcher(part.asString());
        if (alone.matches() && !(chat && TEXTS.contains(name))) {
            return valueOf.apply(alone).isMissingNode() ? NullNode.getInstance() : safe(valueOf.apply(alone));
        }
        return StringNode.valueOf(PLACEHOLDER.matcher(part.asString()).replaceAll(found -> {
            JsonNode value = valueOf.apply(found);
            return Matcher.quoteReplacement(
                    safe(StringNode.valueOf(value.isContainer() ? Json.text(value) : Facts.text(value, "")))
                            .asString());
        }));
    }

    /**
     * Chat services read angle brackets, {@code @name} and {@code [text](url)} as mentions and links, and refuse long
     * messages.
     */
    private JsonNode safe(JsonNode value) {
        return !chat
                ? value
                : !value.isString()
                        ? mapped(value, (name, member) -> safe(member))
                        : StringNode.valueOf(Text.shorten(value.asString(), 2000)
                                .replace("&", "&amp;")
                                .replace("<", "&lt;")
                                .replace(">", "&gt;")
                                .replace("@", "@\u200b")
                                .replace("](", "]\u200b("));
    }

    private static JsonNode mapped(JsonNode node, BiFunction<String, JsonNode, JsonNode> change) {
        ObjectNode copy = Json.object();
        node.forEachEntry((name, member) -> copy.set(name, change.apply(name, member)));
        return node.isObject()
                ? copy
                : node.isArray()
                        ? copy.arrayNode()
                                .addAll(node.valueStream()
                                        .map(member -> change.apply("", member))
                                        .toList())
                        : node;
    }
}
