package dev.watchkeeper.transport.internal.json;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.model.jackson.Jackson2JdkTypesModule;
import java.time.Month;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JacksonModule;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.PropertyName;
import tools.jackson.databind.cfg.MapperConfig;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.introspect.Annotated;
import tools.jackson.databind.introspect.AnnotatedMethod;
import tools.jackson.databind.introspect.NopAnnotationIntrospector;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;

/** The mapper of fabric8 8. */
final class Jackson3Mapper implements ClassMapper {
    private final ObjectMapper mapper;

    /** With the settings of {@code new KubernetesSerialization()}, over our faster parser. */
    Jackson3Mapper() {
        this(Fabric8.mapperOf(new KubernetesSerialization(
                JsonMapper.builder(TreeReader.FACTORY)
                        .configureForJackson2()
                        .addModule(new Jackson2JdkTypesModule())
                        .build(),
                true)));
    }

    Jackson3Mapper(Object borrowed) {
        mapper = ((ObjectMapper) borrowed)
                .rebuild()
                // A class that has only a constructor with named parameters stays readable.
                .enable(MapperFeature.DETECT_PARAMETER_NAMES)
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
                .addModule(new FormerNamesModule().addDeserializer(Month.class, new MonthReader()))
                .addHandler(new tools.jackson.databind.deser.DeserializationProblemHandler() {
                    @Override
                    public Object handleWeirdStringValue(
                            tools.jackson.databind.DeserializationContext context,
                            Class<?> type,
                            String value,
                            String message) {
                        return ClassMapper.byFormerName(type, value, NOT_HANDLED);
                    }

                    @Override
                    public Object handleWeirdKey(
                            tools.jackson.databind.DeserializationContext context,
                            Class<?> type,
                            String key,
                            String message) {
                        return ClassMapper.byFormerName(type, key, NOT_HANDLED);
                    }
                })
                .build();
    }

    @Override
    public byte[] write(Object value) {
        return mapper.writeValueAsBytes(value);
    }

    @Override
    public <T> T read(byte[] json, Class<T> type) throws Misfit {
        try {
            return mapper.readValue(json, type);
        } catch (StreamConstraintsException | StackOverflowError e) {
            throw Misfit.beyond(
                    mapper.tokenStreamFactory().streamReadConstraints().getMaxNestingDepth());
        } catch (JacksonException e) {
            throw Misfit.at(
                    e.getPath().stream()
                            .<Object>map(
                                    step -> step.getPropertyName() != null ? step.getPropertyName() : step.getIndex())
                            .toList(),
                    e instanceof MismatchedInputException mismatch ? mismatch.getTargetType() : null,
                    e);
        }
    }

    private static final class FormerNamesModule extends SimpleModule {
        private static final long serialVersionUID = 1L;

        @Override
        public void setupModule(JacksonModule.SetupContext context) {
            super.setupModule(context);
            context.appendAnnotationIntrospector(new FormerNames());
        }
    }

    private static final class FormerNames extends NopAnnotationIntrospector {
        private static final long serialVersionUID = 1L;

        @Override
        public @Nullable List<PropertyName> findPropertyAliases(MapperConfig<?> config, Annotated member) {
            return member instanceof AnnotatedMethod
                    ? ClassMapper.formerNames(member.getName()).stream()
                            .map(PropertyName::construct)
                            .toList()
                    : null;
        }
    }

    private static final class MonthReader extends tools.jackson.databind.ValueDeserializer<Month> {
        @Override
        public Month deserialize(
                tools.jackson.core.JsonParser in, tools.jackson.databind.DeserializationContext context) {
            return ClassMapper.month(in.getString())
                    .orElseGet(() -> context.reportInputMismatch(Month.class, "not a month"));
        }
    }
}
