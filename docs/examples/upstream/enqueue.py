"""Grades one Python file through RabbitMQ and Redis alone: enqueue.py FILE"""

import json
import os
import sys
import uuid
from pathlib import Path
from typing import Any

import pika
import redis

NAMESPACE = os.environ.get("GRADEFLEET_NAMESPACE", "gradefleet")
ASSIGNMENT = {
    "external_assignment_id": "hello",
    "template_name": "input_output",
    "languages": ["python"],
    "criteria_config": {
        "base": {
            "weight": 100,
            "tests": [
                {
                    "name": "Greets",
                    "type": "expect_output",
                    "program_command": "CMD",
                    "expected_output": "hello",
                }
            ],
        }
    },
}


def enqueue(request_id: str, program: str) -> None:
    """Returns once the broker has the request. If it raises, repeat it with the same id."""
    request = {
        "schema_version": 1,
        "request_id": request_id,
        "assignment": ASSIGNMENT,
        "submission": {
            "external_assignment_id": "hello",
            "external_user_id": "1",
            "username": "student-1",
            "files": [{"filename": "main.py", "content": program}],
        },
    }
    with pika.BlockingConnection(pika.URLParameters(os.environ["GRADEFLEET_AMQP__URL"])) as broker:
        channel = broker.channel()
        channel.confirm_delivery()
        channel.basic_publish(
            exchange=f"{NAMESPACE}.requests",
            routing_key="interactive",
            body=json.dumps(request),
            properties=pika.BasicProperties(content_type="application/json", delivery_mode=2),
            mandatory=True,
        )


def follow(request_id: str) -> Any:
    """Prints each step as it ends, and returns the result."""
    store = redis.Redis.from_url(os.environ["GRADEFLEET_REDIS__URL"], decode_responses=True)
    last_id = "0"
    while True:
        streams: Any = store.xread({f"{NAMESPACE}:trail:{request_id}": last_id}, block=1000)
        for last_id, entry in streams[0][1] if streams else []:
            if entry["event"] == "step_finished":
                print(entry["step"], entry["status"])
            elif entry["event"] == "finished":
                return json.loads(entry["data"])


if __name__ == "__main__":
    request_id = str(uuid.uuid4())
    enqueue(request_id, Path(sys.argv[1]).read_text(encoding="utf-8"))
    result = follow(request_id)
    print(result["status"], result["final_score"])
