"""Components on the pystorm library. The argument says which."""

import sys

from pystorm import BatchingBolt, Bolt, ReliableSpout


class Words(ReliableSpout):
    def initialize(self, conf, context):
        self.left = list(enumerate(conf["words"]))

    def next_tuple(self):
        if self.left:
            number, word = self.left.pop(0)
            self.emit([word], tup_id=str(number))

    def ack(self, tup_id):
        super().ack(tup_id)
        self.log(f"acked {tup_id}")


class Upper(Bolt):
    def process(self, tup):
        if tup.values.n == "bad":
            raise ValueError("a bad word")
        assert len(self.emit([tup.values.n.upper()], need_task_ids=True)) == 1


class Batches(BatchingBolt):
    def process_batch(self, key, tups):
        for tup in tups:
            self.emit([tup.values.word + "!"])


{"words": Words, "upper": Upper, "batches": Batches}[sys.argv[1]]().run()
