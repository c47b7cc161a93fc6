import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Tool BROKER COMMAND...: carries the commands out in turn.
 *
 * <p>"create TOPIC" makes six partitions. "produce TOPIC FROM END" sends those numbers, each with a
 * key, a header and a time made from it. "dump TOPIC" prints every record.
 */
class Tool {
  static final long EPOCH = 1_700_000_000_000L;

  public static void main(String[] words) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", words[0]);
    for (int i = 1; i < words.length; ) {
      String command = words[i++];
      String topic = words[i++];
      switch (command) {
        case "create" -> create(settings, topic);
        case "produce" -> produce(settings, topic, Long.parseLong(words[i++]), Long.parseLong(words[i++]));
        case "dump" -> dump(settings, topic);
        default -> throw new IllegalArgumentException(command);
      }
    }
  }

  static void create(Map<String, Object> settings, String topic) throws Exception {
    try (Admin admin = Admin.create(settings)) {
      var forever = new NewTopic(topic, 6, (short) 1).configs(Map.of("retention.ms", "-1"));
      admin.createTopics(List.of(forever)).all().get();
    }
  }

  static void produce(Map<String, Object> settings, String topic, long from, long end) throws Exception {
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (long n = from; n < end; ++n) {
        var record = new ProducerRecord<>(topic, null, EPOCH + n, "k" + n % 100, Long.toString(n));
        record.headers().add("h", ("h" + n).getBytes());
        var sent = producer.send(record);
        // The partitions of a new topic take a moment to get their leader.
        if (n < from + 100) sent.get();
      }
    }
  }

  static void dump(Map<String, Object> settings, String topic) {
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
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
