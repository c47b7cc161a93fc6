import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.GroupNotEmptyException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Tool BROKER COMMAND...: carries the commands out in turn.
 *
 * <pre>
 * create TOPIC                 with six partitions
 * set TOPIC NAME VALUE         changes a setting of the topic
 * grow TOPIC PARTITIONS
 * delete TOPIC
 * produce TOPIC FROM END       those numbers, each with a key, a header and a time made from it
 * commit|abort TOPIC FROM END  the same, in a transaction that ends so
 * expire TOPIC                 deletes all its records, as retention would
 * dump TOPIC                   prints every committed record
 * forget GROUP                 deletes the group's offsets, as their expiry would
 * reset GROUP TOPIC OFFSET METADATA
 *                              commits that offset for the first partition
 * </pre>
 */
class Tool {
  static final long EPOCH = 1_700_000_000_000L;

  interface Request {
    void make() throws Exception;
  }

  static Map<String, Object> settings;
  static Admin admin;

  public static void main(String[] arguments) throws Exception {
    Deque<String> words = new ArrayDeque<>(List.of(arguments));
    settings = Map.of("bootstrap.servers", words.pop());
    admin = Admin.create(settings);
    while (!words.isEmpty()) {
      String command = words.pop();
      String name = words.pop();
      switch (command) {
        case "create" -> create(name);
        case "set" -> set(name, words.pop(), words.pop());
        case "grow" -> grow(name, Integer.parseInt(words.pop()));
        case "delete" -> admin.deleteTopics(List.of(name)).all().get();
        case "produce", "commit", "abort" ->
            produce(command, name, Long.parseLong(words.pop()), Long.parseLong(words.pop()));
        case "expire" -> expire(name);
        case "dump" -> dump(name);
        case "forget" -> persist(() -> admin.deleteConsumerGroups(List.of(name)).all().get());
        case "reset" -> reset(name, words.pop(), Long.parseLong(words.pop()), words.pop());
        default -> throw new IllegalArgumentException(command);
      }
    }
    admin.close();
  }

  /** Repeats a request that the cluster is not ready for. */
  static void persist(Request request) throws Exception {
    for (int attempt = 0; ; ++attempt) {
      try {
        request.make();
        return;
      } catch (ExecutionException failure) {
        Throwable cause = failure.getCause();
        boolean passes = cause instanceof RetriableException || cause instanceof TopicExistsException
            || cause instanceof GroupNotEmptyException;
        if (!passes || attempt == 300) throw failure;
        Thread.sleep(100);
      }
    }
  }

  static void create(String topic) throws Exception {
    var forever = new NewTopic(topic, 6, (short) 1).configs(Map.of("retention.ms", "-1"));
    persist(() -> admin.createTopics(List.of(forever)).all().get());
    awaitPartitions(topic, 6);
  }

  static void grow(String topic, int count) throws Exception {
    admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(count))).all().get();
    awaitPartitions(topic, count);
  }

  static void awaitPartitions(String topic, int count) throws Exception {
    Map<TopicPartition, OffsetSpec> all = new HashMap<>();
    for (int i = 0; i < count; ++i) all.put(new TopicPartition(topic, i), OffsetSpec.latest());
    persist(() -> admin.listOffsets(all).all().get());
  }

  static void set(String topic, String name, String value) throws Exception {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var change = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
    admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
    while (!value.equals(admin.describeConfigs(List.of(resource)).all().get().get(resource).get(name).value()))
      Thread.sleep(20);
  }

  static void produce(String how, String topic, long from, long end) {
    Map<String, Object> own = new HashMap<>(settings);
    if (!how.equals("produce")) own.put("transactional.id", "tool");
    try (var producer = new KafkaProducer<>(own, new StringSerializer(), new StringSerializer())) {
      if (!how.equals("produce")) {
        producer.initTransactions();
        producer.beginTransaction();
      }
      for (long n = from; n < end; ++n) {
        var record = new ProducerRecord<>(topic, null, EPOCH + n, "k" + n % 100, Long.toString(n));
        record.headers().add("h", ("h" + n).getBytes());
        producer.send(record);
      }
      producer.flush();
      if (how.equals("commit")) producer.commitTransaction();
      if (how.equals("abort")) producer.abortTransaction();
    }
  }

  static void expire(String topic) throws Exception {
    var all = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().stream()
        .collect(Collectors.toMap(
            it -> new TopicPartition(topic, it.partition()), it -> RecordsToDelete.beforeOffset(-1)));
    admin.deleteRecords(all).all().get();
  }

  static void reset(String group, String topic, long offset, String metadata) throws Exception {
    var offsets = Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(offset, metadata));
    admin.alterConsumerGroupOffsets(group, offsets).all().get();
  }

  static void dump(String topic) {
    Map<String, Object> own = new HashMap<>(settings);
    own.put("isolation.level", "read_committed");
    own.put("fetch.max.wait.ms", "20");
    try (var consumer = new KafkaConsumer<>(own, new StringDeserializer(), new StringDeserializer())) {
      List<TopicPartition> all = new ArrayList<>();
      consumer.partitionsFor(topic).forEach(it -> all.add(new TopicPartition(topic, it.partition())));
      consumer.assign(all);
      consumer.seekToBeginning(all);
      var ends = consumer.endOffsets(all);
      var rows = new StringBuilder();
      while (all.stream().anyMatch(it -> consumer.position(it) < ends.get(it))) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          rows.append(record.value()).append('|').append(record.key());
          rows.append('|').append(record.partition()).append('|').append(record.timestamp());
          record.headers().forEach(it -> rows.append('|').append(it.key()).append('=').append(new String(it.value())));
          rows.append('\n');
        }
      }
      System.out.print(rows);
    }
  }
}
